"""A quicker dropout for CPUs."""

import numpy as np
import torch
from torch import Tensor, nn

_LEVELS = 1 << 16


class Dropout(nn.Module):
    """On a CPU its mask comes from NumPy's raw bits, seeded by torch: far faster than `bernoulli_`."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, values: Tensor) -> Tensor:
        if not (self.training and self.rate) or not values.is_cpu:
            return nn.functional.dropout(values, self.rate, self.training)
        count, dropped = values.numel(), int(self.rate * _LEVELS)
        draws = np.random.SFC64(int(torch.randint(1 << 62, ()))).random_raw(count // 4 + 1).view(np.uint16)
        kept = torch.from_numpy((draws[:count] >= dropped).view(np.uint8)).view(values.shape)
        # The scale stays out of the mask, where bf16 would round it.
        return (values * kept.to(values.dtype)).mul_(_LEVELS / (_LEVELS - dropped))


def set_dropout(model: nn.Module, rate: float) -> None:
    """Put ours, at this rate, in place of every dropout layer of a pretrained model."""
    for parent in list(model.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Dropout):
                setattr(parent, name, Dropout(rate).train(parent.training))
