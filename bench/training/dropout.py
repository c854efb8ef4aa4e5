"""A quicker dropout for CPUs."""

import torch
from torch import Tensor, nn


class Dropout(nn.Module):
    """Dropout whose mask comes from `rand`: on a CPU that is several times faster than `bernoulli_`."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, values: Tensor) -> Tensor:
        if not (self.training and self.rate) or values.is_cuda:
            return nn.functional.dropout(values, self.rate, self.training)
        mask = torch.rand(values.shape, device=values.device).ge_(self.rate).div_(1 - self.rate)
        return values * mask.to(values.dtype)


def set_dropout(model: nn.Module, rate: float) -> None:
    """Put ours, at this rate, in place of every dropout layer of a pretrained model."""
    for parent in list(model.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Dropout):
                setattr(parent, name, Dropout(rate).train(parent.training))
