import pytest
import torch
from torch.nn.functional import cross_entropy

from bench.hardware import Hardware
from bench.training.word_loss import word_loss


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-5), ("bf16", 2e-2)])
@pytest.mark.parametrize(("bias", "smoothing"), [(True, 0.0), (False, 0.0), (True, 0.3)])
def test_loss_and_gradients_equal_plain_cross_entropy(device, bias, smoothing, precision, tolerance):
    torch.manual_seed(0)
    layer = torch.nn.Linear(6, 9000, bias, device=device)  # on a CPU, 1600 rows of this are three chunks
    states = torch.randn(1600, 6, device=device, requires_grad=True)
    targets, weights = torch.randint(9000, (1600,), device=device), torch.rand(1600, device=device)
    plain = (
        cross_entropy(layer(states), targets, reduction="none", label_smoothing=smoothing) * weights
    ).sum()
    with Hardware(device, precision).autocast():
        chunked = word_loss(states, layer, targets, weights, smoothing)
        with torch.no_grad():
            assert float(word_loss(states, layer, targets, weights, smoothing)) == pytest.approx(
                plain.item(), rel=tolerance
            )
    assert chunked.item() == pytest.approx(plain.item(), rel=tolerance)
    gradients = (torch.autograd.grad(loss / 7, [states, *layer.parameters()]) for loss in (chunked, plain))
    for ours, theirs in zip(*gradients, strict=True):
        assert (ours - theirs).norm() <= tolerance * theirs.norm()


def test_a_target_whose_probability_underflows_keeps_its_loss_and_gradient(device):
    layer = torch.nn.Embedding.from_pretrained(torch.tensor([[150.0], [-150.0]], device=device))
    states = torch.ones(1, 1, device=device, requires_grad=True)
    loss = word_loss(states, layer, torch.tensor([1], device=device))
    loss.backward()
    assert (loss.item(), states.grad.item()) == (300, 300)
