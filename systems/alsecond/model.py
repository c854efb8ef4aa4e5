"""AlSeCond's generator, Eq. 1 to 4.

A sequence is ` food is great service is slow`, a mark, the sentence, and the mark again.
Shapes: B sequences, L the longest, T all their tokens, C hint columns, d the width.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import torch
from torch import Tensor, nn

from bench import Example, Plan
from bench.decoding import Decoder, State
from bench.pieces import Pieces
from bench.pretrained import Backbone
from bench.systems.alsecond.config import AlSeCondConfig
from bench.systems.alsecond.hints import hint_units, hinted_rows, next_hints
from bench.systems.transformer.attention import Attend, Layout, Whole, integers
from bench.systems.transformer.cache import Cache
from bench.systems.transformer.config import PromptedDecoding
from bench.systems.transformer.gpt2 import END_OF_TEXT, GPT2
from bench.systems.transformer.network import Encoded, Network, check_positions
from bench.training.word_loss import word_log_probabilities, word_loss


@dataclass(frozen=True)
class Annotated(Encoded):
    columns: list[range]
    """Each hint column's tokens in the source."""
    hinted: list[range]
    """Each column's rows; row t reads the token before target t."""
    phrase_tokens: list[int]
    """The places in the target that lie in an aspect or an opinion."""
    phrase_weight: float = 1.0
    """Turns a sum over those into a mean, on the scale of a sum over all tokens."""


class HintedGPT2(Network[Annotated]):
    def __init__(self, backbone: Backbone, pieces: Pieces, config: AlSeCondConfig) -> None:
        super().__init__(pieces)
        self.config, self.mark = config, pieces.mark(END_OF_TEXT)
        self.gpt2 = GPT2(backbone, pieces, config.dropout)
        self.gpt2.model.wte.requires_grad_(config.train_embeddings)
        size = self.gpt2.model.embed_dim
        layers = [nn.Linear(size, size) for _ in self.gpt2.model.h if config.hint]
        for layer in layers:
            nn.init.zeros_(layer.bias)
            nn.init.eye_(layer.weight) if config.hint_start == "identity" else nn.init.normal_(
                layer.weight, std=0.02
            )
        self.queries = nn.ModuleList(layers)  # W_q' of each layer

    def source(self, plan: Plan) -> list[int]:
        return self._prefix(plan)[0]

    def encode(self, examples: Sequence[Example]) -> list[Annotated]:
        items = list(map(self._annotate, examples))
        weight = sum(len(item.target) for item in items) / max(
            1, sum(len(item.phrase_tokens) for item in items)
        )
        return [replace(item, phrase_weight=weight) for item in items]

    def states(self, items: Sequence[Annotated]) -> Tensor:
        """[targets, d]: the states that predict the targets."""
        layout = Layout([len(item.source) + len(item.target) for item in items], self.device)
        attend: Attend = Whole(self.gpt2.heads, layout, layout, layout.causal)
        if self.config.hint:
            rows = [[range(len(i.source) + r.start, len(i.source) + r.stop) for r in i.hinted] for i in items]
            mixing = _indicators(rows, layout).mT @ _means(
                [item.columns for item in items], layout
            )  # [B, L, L]
            attend = self._hinted(
                attend, lambda _, keys: layout.unpad(mixing.to(keys.dtype) @ layout.pad(keys))
            )
        tokens = layout.pack([[*item.source, self.mark, *item.target[:-1]] for item in items])
        ends = accumulate(len(item.source) + len(item.target) for item in items)
        predicting = layout.pack(
            [range(end - len(item.target), end) for item, end in zip(items, ends, strict=True)]
        )
        states: Tensor = self.gpt2(tokens, layout.positions, attend)
        return states.index_select(0, predicting)

    def text_loss(self, items: Sequence[Annotated]) -> Tensor:
        """Eq. 2."""
        targets = integers([token for item in items for token in item.target], self.device)
        return word_loss(self.states(items), self.gpt2.model.wte, targets)

    def loss(self, items: Sequence[Annotated]) -> Tensor:
        """Eq. 4. Either sentiment loss is a cross-entropy at some rows, so both share Eq. 2's pass."""
        if not self.config.sentiment_weight:
            return self.text_loss(items)
        layout, states = Layout([len(item.target) for item in items], self.device), self.states(items)
        starts = accumulate((len(item.target) for item in items), initial=0)
        own = layout.pack(
            [[start + t for t in item.phrase_tokens] for item, start in zip(items, starts, strict=False)]
        )
        targets, weights = (
            layout.pack([item.target for item in items]),
            torch.ones(len(states), device=self.device),
        )
        extra = torch.full(
            own.shape, self.config.sentiment_weight * items[0].phrase_weight, device=self.device
        )
        if self.config.sentiment_loss == "span" or not len(own):
            return word_loss(states, self.gpt2.model.wte, targets, weights.index_add(0, own, extra))
        rows = self._likeliest_rows(states, layout, targets).index_select(0, own)  # Eq. 3's max-pooling
        states, targets = (
            torch.cat([states, states.index_select(0, rows)]),
            torch.cat([targets, targets[own]]),
        )
        return word_loss(states, self.gpt2.model.wte, targets, torch.cat([weights, extra]))

    def decoder(self, plans: Sequence[Plan], decoding: PromptedDecoding) -> tuple[Decoder, State]:
        sources, columns = zip(*map(self._prefix, plans), strict=True)
        check_positions(max(map(len, sources)) + decoding.max_tokens, self.gpt2.model.config.n_positions)
        layout = Layout(list(map(len, sources)), self.device)
        prefix = Whole(self.gpt2.heads, layout, layout, layout.causal)
        self.gpt2(
            layout.pack(sources), layout.positions, self._hinted(prefix, lambda _, keys: keys.new_zeros(()))
        )
        means = _means([[*own, range(0)] for own in columns], layout)  # the last column is all zeros: NO_HINT
        hints = [
            means.to(seen.dtype) @ seen[0].transpose(1, 2).flatten(2) for seen in prefix.seen
        ]  # [B, C, d]
        cache, units = (
            Cache(prefix.heads, prefix.seen, layout.present),
            [hint_units(plan.steps) for plan in plans],
        )

        def step(tokens: Tensor, state: State) -> tuple[Tensor, State]:
            written, positions, examples = torch.cat([state[0], tokens[:, None]], 1), state[1], state[2]
            attend: Attend
            attend, rest = cache.advance(state[2:], positions[None])
            if self.config.hint:
                texts = zip(
                    examples.tolist(), self.pieces.tokenizer.decode_batch(written.tolist()), strict=True
                )
                chosen = integers([next_hints(units[example], text) for example, text in texts], self.device)
                attend = self._hinted(attend, lambda layer, _: hints[layer][examples[:, None], chosen].sum(1))
            return self.gpt2.logits(self.gpt2(tokens, positions, attend)), (written, positions + 1, *rest)

        lengths, banned = layout.present.sum(1), sorted(set(self.pieces.marks()) - {self.mark})
        state = (lengths.new_zeros(len(plans), 0), lengths, *cache.start)
        return Decoder(step, self.mark, self.mark, decoding, banned), state

    def _hinted(self, attend: Attend, hint: Callable[[int, Tensor], Tensor]) -> Attend:
        """Eq. 1: Q' = (Q + M mean(K)) W_q'. `hint` gives M mean(K) from a layer's number and keys."""

        def hinted(layer: int, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
            queries = self.queries[layer](queries + self.config.hint_weight * hint(layer, keys))
            return attend(layer, queries, keys, values)

        return hinted if self.config.hint else attend

    def _likeliest_rows(self, states: Tensor, layout: Layout, targets: Tensor) -> Tensor:
        """For each target token, the row of its own sentence at which it is likeliest."""
        sentences = layout.places // layout.present.shape[1]
        scores = word_log_probabilities(states, self.gpt2.model.wte, layout.pad(targets)[sentences])
        steps = layout.pad(scores).masked_fill(~layout.present[:, :, None], -torch.inf).argmax(1)
        return torch.arange(len(targets), device=self.device) - layout.positions + layout.unpad(steps)

    def _prefix(self, plan: Plan) -> tuple[list[int], list[range]]:
        tokens, columns = list[int](), []
        for step in plan.steps:
            for phrase in map(self.pieces.ids, (step.aspect, f"is {step.opinion}")):
                columns.append(range(len(tokens), len(tokens) + len(phrase)))
                tokens += phrase
        return tokens, columns

    def _annotate(self, example: Example) -> Annotated:
        (source, columns), (target, words) = (
            self._prefix(example.plan),
            self.pieces.align(example.text.split()),
        )
        check_positions(len(source) + len(target) + 1, self.gpt2.model.config.n_positions)
        # An opinion that is not in the sentence takes its aspect's place.
        pairs = [
            [range(bisect_left(words, span.start), bisect_left(words, span.stop)) for span in spans]
            for spans in ((place.aspect, place.opinion or place.aspect) for place in example.places)
        ]
        # With the mark before it, a phrase's last token has the index `stop`.
        hinted = hinted_rows([(aspect.stop, opinion.stop) for aspect, opinion in pairs])
        inside = sorted({token for pair in pairs for span in pair for token in span})
        return Annotated(source, [*target, self.mark], columns, hinted, inside)


def _indicators(ranges: Sequence[Sequence[range]], layout: Layout) -> Tensor:
    """[B, C, L]: 1 inside each range."""
    most = max(map(len, ranges))
    ends = [[(span.start, span.stop) for span in own] + [(0, 0)] * (most - len(own)) for own in ranges]
    starts, stops = torch.split(integers(ends, layout.device), 1, 2)
    return ((starts <= layout.columns) & (layout.columns < stops)).float()


def _means(ranges: Sequence[Sequence[range]], layout: Layout) -> Tensor:
    inside = _indicators(ranges, layout)
    return inside / inside.sum(2, keepdim=True).clamp(min=1)
