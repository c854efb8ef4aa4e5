"""Attention over sequences that are laid end to end, so that no other layer spends work on padding.

Shapes: B sequences, L the longest, T all their tokens, H heads of size D.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

Attend = Callable[[int, Tensor, Tensor, Tensor], Tensor]
"""From a layer's number and its queries, keys and values [T, H * D], to its result [T, H * D]."""

Bias = Callable[[Tensor, Tensor], Tensor]
"""From the positions of queries [B, Q] and of keys [B, K], to what their scores gain: [B, H, Q, K]."""

SPARE_SCORES = 20_000  # on a CPU, so many scores of padding cost as much as one more call of attention


class Layout:
    def __init__(self, lengths: Sequence[int], device: torch.device) -> None:
        present = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
        self.lengths, self.device = lengths, device
        self.present = present.to(device, non_blocking=True)
        """[B, L]"""
        self.places = present.flatten().nonzero()[:, 0].to(device, non_blocking=True)
        """[T]: where each token stands among the B * L."""
        self.positions = self.places % present.shape[1]
        self.columns = torch.arange(present.shape[1], device=device)[None]

    def pack(self, sequences: Sequence[Sequence[int]]) -> Tensor:
        return integers(list(chain.from_iterable(sequences)), self.device)

    def pad(self, packed: Tensor) -> Tensor:
        """[T, ...] to [B, L, ...], with zeros."""
        padded = packed.new_zeros(self.present.numel(), *packed.shape[1:]).index_copy(0, self.places, packed)
        return padded.view(*self.present.shape, *packed.shape[1:])

    def unpad(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self.places)

    @property
    def everything(self) -> Tensor:
        """[B, 1, 1, L]: a mask that shows every real key."""
        return self.present[:, None, None]

    @property
    def causal(self) -> Tensor:
        """[1, 1, L, L]. Padding comes last, so no real query sees it."""
        return (self.columns <= self.columns.T)[None, None]


@dataclass(frozen=True)
class Heads:
    count: int
    scale: float | None = None
    dropout: float = 0.0

    def split(self, states: Tensor) -> Tensor:
        """[B, L, H * D] to [B, H, L, D]."""
        return torch.unflatten(states, 2, (self.count, -1)).transpose(1, 2)

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None) -> Tensor:
        """Queries [B, Q, H * D], and keys and values [B, H, K, D], to [B, Q, H * D]."""
        kind = queries.dtype
        widen = queries.is_cpu and kind == torch.bfloat16  # such small products are quicker in fp32
        if widen:
            queries, keys, values = queries.float(), keys.float(), values.float()
        with torch.autocast("cpu", enabled=False) if widen else nullcontext():
            mixed = scaled_dot_product_attention(
                self.split(queries), keys, values, mask, self.dropout, scale=self.scale
            )
        return mixed.to(kind).transpose(1, 2).flatten(2)


@dataclass
class Whole:
    """An `Attend` for whole sequences at once."""

    heads: Heads
    queries: Layout
    keys: Layout
    mask: Tensor
    seen: list[Tensor] = field(default_factory=list)
    """Without gradients, each layer's keys and values [2, B, H, L, D] are kept here, to start a cache."""

    def __call__(self, layer: int, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        if not (torch.is_grad_enabled() and queries.is_cpu and len(self._groups) > 1):
            return self._padded(queries, keys, values)
        asked = [len(group.queries.places) for group in self._groups]
        known = [len(group.keys.places) for group in self._groups]
        parts = zip(self._groups, queries.split(asked), keys.split(known), values.split(known), strict=True)
        return torch.cat([group._padded(*own) for group, *own in parts])

    @cached_property
    def _groups(self) -> list["Whole"]:
        """Neighbours of like length, each padded to its own longest. A sorted batch has the fewest."""
        groups, asked, known = [], self.queries.lengths, self.keys.lengths
        for rows in _runs(asked, known, SPARE_SCORES // self.heads.count):
            mask = self.mask[rows] if len(self.mask) > 1 else self.mask
            layouts = Layout(asked[rows], mask.device), Layout(known[rows], mask.device)
            groups.append(Whole(self.heads, *layouts, mask[..., : max(asked[rows]), : max(known[rows])]))
        return groups

    def _padded(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        keys, values = (self.heads.split(self.keys.pad(part)) for part in (keys, values))
        if not torch.is_grad_enabled():
            self.seen.append(torch.stack([keys, values]))
        return self.queries.unpad(self.heads.attend(self.queries.pad(queries), keys, values, self.mask))


def _runs(heights: Sequence[int], widths: Sequence[int], spare: int) -> list[slice]:
    """Cuts a row of rectangles into runs. Padding a run's to one size adds at most `spare` cells."""
    starts, height, width, used = [0], 0, 0, 0
    for place, (rows, columns) in enumerate(zip(heights, widths, strict=True)):
        height, width, used = max(height, rows), max(width, columns), used + rows * columns
        if (place + 1 - starts[-1]) * height * width - used > spare:
            starts.append(place)
            height, width, used = rows, columns, rows * columns
    return [slice(*ends) for ends in pairwise([*starts, len(heights)])]


def biased(visible: Tensor, bias: Tensor | None) -> Tensor:
    return visible if bias is None else torch.where(visible, bias, -math.inf)


def relative_bias(table: nn.Embedding, max_distance: int, both_ways: bool) -> Bias:
    """T5's buckets, which UniLM v2 also uses: one for each short distance, then on a log scale."""
    buckets = table.num_embeddings // 2 if both_ways else table.num_embeddings
    exact = buckets // 2

    def bias(queries: Tensor, keys: Tensor) -> Tensor:
        ahead = keys[:, None] - queries[:, :, None]
        distance = ahead.abs() if both_ways else (-ahead).clamp(min=0)
        far = (distance.clamp(min=1) / exact).log() / math.log(max_distance / exact) * (buckets - exact)
        bucket = torch.where(distance < exact, distance, (exact + far.long()).clamp(max=buckets - 1))
        values: Tensor = table(bucket + buckets * (ahead > 0) if both_ways else bucket)
        return values.permute(0, 3, 1, 2)

    return bias


def integers(values: Sequence[object], device: torch.device) -> Tensor:
    return torch.tensor(values, dtype=torch.long).to(device, non_blocking=True)
