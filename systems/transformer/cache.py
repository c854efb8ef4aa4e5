"""Keys and values for decoding, which are written once and never reordered.

The beams of an example share one strip of slots: its prefix, then every beam's token of every step. A beam is
a mask over those slots, so following a parent copies a few booleans and no keys.

Shapes: E examples, W beams of each, N = E * W rows, S slots, H heads of size D.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from bench.decoding import State
from bench.systems.transformer.attention import Bias, Heads, biased, integers

_GROWTH = 64  # slots


class Cache:
    def __init__(self, heads: Heads, prefix: list[Tensor], present: Tensor, bias: Bias | None = None) -> None:
        """`prefix` has each layer's keys and values [2, E, H, P, D]; `present` [E, P] marks the real ones."""
        self.heads, self.bias = heads, bias
        self.memory = prefix
        self.used = present.shape[1]
        self.positions = torch.arange(self.used, device=present.device).repeat(len(present), 1)
        self.owners = list(range(len(present)))
        """The example in each strip."""
        self.start: State = (torch.arange(len(present), device=present.device), present)
        """For the decoder: each row's example [N], and the slots that it sees [N, S]."""

    def advance(
        self, state: State, positions: Tensor, written: int = 1, kept: int = 1
    ) -> tuple["Step", State]:
        """A step of several tokens for each row, at `positions` [tokens, N].

        The first `written` of them get slots and see each other in order. Later steps see the first `kept`.
        """
        examples, visible = state
        strips = self._drop_finished(examples.unique_consecutive().tolist())
        tokens, rows = positions.shape
        width, device = rows // len(strips), examples.device
        slots = torch.arange(written * width, device=device)
        own = (slots % width == torch.arange(rows, device=device)[:, None] % width) & (
            slots // width <= torch.arange(tokens, device=device)[:, None, None]
        )
        sees = torch.cat([visible.expand(tokens, -1, -1), own], 2)  # [tokens, N, S]
        step = Step(self, strips, tokens, self.used, self.used + len(slots))
        self._make_room(step.end)
        asking = step.to_strips(positions.flatten())
        self.positions = torch.cat([self.positions[:, : self.used], asking[:, : len(slots)]], 1)
        bias = self.bias(asking, self.positions) if self.bias else None
        step.mask = biased(step.to_strips(sees.flatten(0, 1))[:, None], bias)
        self.used += kept * width
        return step, (examples, sees[-1, :, : self.used])

    def _drop_finished(self, going: list[int]) -> Tensor:
        """Moves the last strips into the gaps. Returns each strip's place among the examples still going."""
        place = {example: index for index, example in enumerate(going)}
        if (count := len(going)) < len(self.owners):
            gaps = [strip for strip in range(count) if self.owners[strip] not in place]
            movers = [strip for strip in range(count, len(self.owners)) if self.owners[strip] in place]
            for gap, mover in zip(gaps, movers, strict=True):
                self.owners[gap] = self.owners[mover]
            to, source = (integers(strips, self.positions.device) for strips in (gaps, movers))
            self.positions[to] = self.positions[source]
            for layer in self.memory:
                layer[:, to, :, : self.used] = layer[:, source, :, : self.used]
            self.owners, self.positions = self.owners[:count], self.positions[:count]
            self.memory = [layer[:, :count] for layer in self.memory]
        return integers([place[owner] for owner in self.owners], self.positions.device)

    def _make_room(self, slots: int) -> None:
        for number, layer in enumerate(self.memory):
            if layer.shape[3] < slots:
                self.memory[number] = layer.new_empty(
                    *layer.shape[:3], slots * 3 // 2 + _GROWTH, layer.shape[4]
                )
                self.memory[number][:, :, :, : self.used] = layer[:, :, :, : self.used]


@dataclass
class Step:
    """An `Attend` for one step. Its inputs are every row's first token, then every row's second."""

    cache: Cache
    strips: Tensor
    tokens: int
    start: int
    end: int
    mask: Tensor | None = None

    def __call__(self, layer: int, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        for memory, part in zip(self.cache.memory[layer], (keys, values), strict=True):
            memory[:, :, self.start : self.end] = self.cache.heads.split(self.to_strips(part))
        return self.read(layer, queries)

    def read(self, layer: int, queries: Tensor) -> Tensor:
        keys, values = self.cache.memory[layer][:, :, :, : self.end]
        mixed = self.cache.heads.attend(self.to_strips(queries), keys, values, self.mask)
        by_token = torch.unflatten(mixed, 1, (self.tokens, -1)).transpose(0, 1)
        return by_token.new_empty(by_token.shape).index_copy_(1, self.strips, by_token).flatten(0, 2)

    def to_strips(self, rows: Tensor) -> Tensor:
        """[tokens * N, ...] to [E, tokens * W, ...]."""
        by_example = torch.unflatten(rows, 0, (self.tokens, len(self.strips), -1)).transpose(0, 1)
        return by_example.index_select(0, self.strips).flatten(1, 2)
