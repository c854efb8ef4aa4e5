"""How a batch's tokens become the rows that the layers work on.

Shapes: B sequences, L the longest, T rows.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

PADDING = -1

_LENGTH_STEP = 8


def packs(device: torch.device) -> bool:
    """Skipping the padding pays, except in training on a GPU, which gains more from meeting a shape again."""
    return device.type == "cpu" or not torch.is_grad_enabled()


def padded(sequences: Sequence[Sequence[int]], device: torch.device) -> Tensor:
    """[B, L], still on the CPU. Where padding is kept, L is rounded up to one of a few sizes."""
    longest = max(map(len, sequences))
    step = 1 if packs(device) else max(_LENGTH_STEP, (1 << longest.bit_length()) // _LENGTH_STEP)
    table = np.full((len(sequences), longest + -longest % step), PADDING)
    for row, sequence in zip(table, sequences, strict=True):
        row[: len(sequence)] = sequence
    return torch.from_numpy(table)


def integers(values: Sequence[object], device: torch.device) -> Tensor:
    return torch.tensor(values, dtype=torch.long).to(device, non_blocking=True)


class Layout:
    """Where it `packs`, only the places that are `present` [B, L] get a row. Elsewhere, all of them do."""

    def __init__(self, present: Tensor) -> None:
        self.present = present
        self.columns = torch.arange(present.shape[1], device=present.device)[None]
        self.packed = packs(present.device)
        self._places = present.flatten().nonzero()[:, 0] if self.packed else None
        self.size = present.numel() if self._places is None else len(self._places)

    def pad(self, rows: Tensor) -> Tensor:
        """[T, ...] to [B, L, ...]. What stands in the padding is finite, and means nothing."""
        if self._places is not None:
            rows = rows.new_zeros(self.present.numel(), *rows.shape[1:]).index_copy(0, self._places, rows)
        return torch.unflatten(rows, 0, self.present.shape)

    def unpad(self, values: Tensor) -> Tensor:
        """[B, L, ...] to [T, ...]."""
        rows = values.flatten(0, 1)
        return rows if self._places is None else rows.index_select(0, self._places)

    def ids(self, values: Tensor) -> Tensor:
        """[B, L] to [T], all valid as indices."""
        return self.unpad(values * self.present)

    @property
    def positions(self) -> Tensor:
        return self.ids(self.columns)

    @property
    def weights(self) -> Tensor:
        """[T]: 1, or 0 for a row of padding."""
        return self.unpad(self.present).float()

    @property
    def everything(self) -> Tensor:
        """[B, 1, 1, L]: a mask that shows every real key."""
        return self.present[:, None, None]

    @property
    def causal(self) -> Tensor:
        """[1, 1, L, L]. Padding comes last, so no real query sees it."""
        return (self.columns <= self.columns.T)[None, None]
