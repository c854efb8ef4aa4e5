import pytest
import torch

from bench.training.dropout import Dropout


def test_it_drops_its_share_and_keeps_the_mean(device):
    torch.manual_seed(0)
    dropout, ones = Dropout(0.25), torch.ones(3, 6667, device=device, requires_grad=True)
    dropped = dropout(ones)
    assert dropped.unique().tolist() == pytest.approx([0, 4 / 3])
    assert dropped.mean().item() == pytest.approx(1, abs=0.02)
    assert torch.equal(torch.autograd.grad(dropped.sum(), ones)[0], dropped)
    assert torch.equal(dropout.eval()(ones), ones)


def test_masks_are_independent_and_follow_torchs_seed(device):
    dropout, ones = Dropout(0.5), torch.ones(20_000, device=device)
    torch.manual_seed(0)
    first, second = dropout(ones), dropout(ones)
    assert torch.stack([first, second, first.roll(1)]).corrcoef().triu(1).abs().max() < 0.03
    torch.manual_seed(0)
    assert torch.equal(dropout(ones), first)
