"""The layout in which a recurrent layer reads sequences of any lengths with no padding."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bench.systems.recurrent.reviews import Sequences, spans, starts_of
from bench.systems.recurrent.vocabulary import START
from bench.training.batching import Indices


def upload(array: NDArray[np.generic], device: torch.device) -> Tensor:
    return torch.from_numpy(array).to(device, non_blocking=True)


class Packing:
    """Step by step, longest sequence first: all the first positions, then all the second, and so on.

    N is the number of sequences and T the sum of their lengths, none of which is 0.
    """

    def __init__(self, lengths: Indices, device: torch.device) -> None:
        order = np.argsort(-lengths, kind="stable")
        sizes = np.bincount(lengths)[::-1].cumsum()[::-1][1:]
        rows = order[spans(np.zeros_like(sizes), sizes)]
        self.device = device
        self.host_lengths = lengths
        self.host_steps = np.repeat(np.arange(len(sizes)), sizes)
        self.host_source = starts_of(lengths)[rows] + self.host_steps
        self.sizes: list[int] = sizes.tolist()
        """How many sequences are still going at each step."""
        self.order = upload(order, device)
        """[N]: the sequences, longest first."""
        self.rows = upload(rows, device)
        """[T]: the sequence that each packed position belongs to."""

    def pack(self, values: NDArray[np.generic]) -> Tensor:
        """Values that were laid end to end, in packed order."""
        return upload(values[self.host_source], self.device)

    def previous(self, sequences: Sequences) -> Tensor:
        """[T]: what a decoder reads before each id: START, then the id before."""
        return upload(np.where(self.host_steps, sequences.values[self.host_source - 1], START), self.device)

    def spread(self, per_sequence: Tensor) -> Tensor:
        """[N, ...] to [T, ...]."""
        return per_sequence.index_select(0, self.rows)

    def sum(self, packed: Tensor) -> Tensor:
        """[T, ...] to [N, ...], in fp32."""
        packed = packed.to(torch.promote_types(packed.dtype, torch.float32))
        return packed.new_zeros(len(self.order), *packed.shape[1:]).index_add(0, self.rows, packed)

    def mean(self, packed: Tensor) -> Tensor:
        """[T, D] to [N, D]."""
        return self.sum(packed) / upload(self.host_lengths, self.device)[:, None]

    def take(self, packed: Tensor, places: Indices | None = None) -> Tensor:
        """The values at these places of the end-to-end layout; by default, at all of them."""
        inverse = np.empty_like(self.host_source)
        inverse[self.host_source] = np.arange(len(inverse))
        return packed.index_select(0, upload(inverse if places is None else inverse[places], self.device))

    def last(self, packed: Tensor) -> Tensor:
        """[T, ...] to [N, ...]: each sequence's last position."""
        return self.take(packed, np.cumsum(self.host_lengths) - 1)
