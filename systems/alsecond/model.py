"""AlSeCond's generator, Eq. 1 to 4.

A sequence is ` food is great service is slow`, a mark, the sentence, and the mark again.
Shapes: B sequences, L the longest, C hint columns, d the width.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn

from bench import Example, Plan
from bench.decoding import Decoder, State
from bench.pieces import Pieces
from bench.pretrained import Backbone
from bench.systems.alsecond.config import AlSeCondConfig
from bench.systems.alsecond.hints import hint_units, hinted_rows, next_hints
from bench.systems.transformer.attention import Attend, Whole
from bench.systems.transformer.cache import Cache
from bench.systems.transformer.config import PromptedDecoding
from bench.systems.transformer.gpt2 import END_OF_TEXT, GPT2
from bench.systems.transformer.layout import PADDING, Layout, integers, padded
from bench.systems.transformer.network import Encoded, Network, check_positions
from bench.training.replay import Tensors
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

    def batch(self, items: Sequence[Annotated], learning: bool) -> Tensors:
        tokens = padded([[*item.source, self.mark, *item.target[:-1]] for item in items], self.device)
        targets = padded([[PADDING] * len(item.source) + item.target for item in items], self.device)
        emphasis = np.zeros(targets.shape, np.float32)  # each target's weight in the sentiment loss
        for own, item in zip(emphasis, items, strict=True):
            own[len(item.source) :][item.phrase_tokens] = self.config.sentiment_weight * item.phrase_weight
        rows = [[range(len(i.source) + r.start, len(i.source) + r.stop) for r in i.hinted] for i in items]
        return {
            "tokens": tokens,
            "targets": targets,
            "emphasis": torch.from_numpy(emphasis),
            "hinted": _bounds(rows, self.device),
            "columns": _bounds([item.columns for item in items], self.device),
        }

    def states(self, batch: Tensors) -> Tensor:
        """[B, L, d]: each state predicts the target at its own place."""
        layout = Layout(batch["tokens"] != PADDING)
        attend: Attend = Whole(self.gpt2.heads, layout, layout, layout.causal)
        if self.config.hint:
            mixing = _indicators(batch["hinted"], layout).mT @ _means(batch["columns"], layout)  # [B, L, L]
            attend = self._hinted(
                attend, lambda _, keys: layout.unpad(mixing.to(keys.dtype) @ layout.pad(keys))
            )
        return layout.pad(self.gpt2(layout.ids(batch["tokens"]), layout.positions, attend))

    def batch_loss(self, batch: Tensors, learning: bool) -> Tensor:
        """Eq. 4, or Eq. 2 alone. Either sentiment loss is a cross-entropy, so it shares Eq. 2's pass."""
        states, targets, emphasis = self.states(batch), batch["targets"], batch["emphasis"]
        scored, table = Layout(targets != PADDING), self.gpt2.model.wte
        terms = scored.unpad(states), scored.ids(targets), scored.weights
        if not (learning and self.config.sentiment_weight):
            return word_loss(terms[0], table, *terms[1:])
        if self.config.sentiment_loss == "span":
            return word_loss(terms[0], table, terms[1], terms[2] + scored.unpad(emphasis))
        phrases, steps = Layout(emphasis > 0), self._likeliest_steps(terms[0], scored, targets)
        pooled = states.gather(1, steps[:, :, None].expand_as(states))  # Eq. 3's max-pooling
        extra = phrases.unpad(pooled), phrases.ids(targets), phrases.unpad(emphasis)
        rows, wanted, weights = map(torch.cat, zip(terms, extra, strict=True))
        return word_loss(rows, table, wanted, weights)

    def decoder(self, plans: Sequence[Plan], decoding: PromptedDecoding) -> tuple[Decoder, State]:
        sources, columns = zip(*map(self._prefix, plans), strict=True)
        check_positions(max(map(len, sources)) + decoding.max_tokens, self.gpt2.model.config.n_positions)
        ids = padded(sources, self.device).to(self.device)
        layout = Layout(ids != PADDING)
        prefix = Whole(self.gpt2.heads, layout, layout, layout.causal)
        self.gpt2(layout.ids(ids), layout.positions, self._hinted(prefix, lambda _, keys: keys.new_zeros(())))
        bounds = _bounds([[*own, range(0)] for own in columns], self.device)  # the last is empty: NO_HINT
        means = _means(bounds.to(self.device), layout)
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

    def _likeliest_steps(self, states: Tensor, scored: Layout, targets: Tensor) -> Tensor:
        """[B, L]: for each target token, the step of its own sentence at which it is likeliest."""
        sentences = scored.ids(torch.arange(len(targets), device=targets.device)[:, None])
        scores = word_log_probabilities(states, self.gpt2.model.wte, targets.clamp(min=0)[sentences])
        return scored.pad(scores).masked_fill(~scored.present[:, :, None], -torch.inf).argmax(1)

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


def _bounds(ranges: Sequence[Sequence[range]], device: torch.device) -> Tensor:
    """[2, B, C, 1], on the CPU: the starts and the stops. The padding's ranges are empty."""
    starts = padded([[span.start for span in own] for own in ranges], device)
    return torch.stack([starts, padded([[span.stop for span in own] for own in ranges], device)])[..., None]


def _indicators(bounds: Tensor, layout: Layout) -> Tensor:
    """[B, C, L]: 1 inside each range."""
    return ((bounds[0] <= layout.columns) & (layout.columns < bounds[1])).float()


def _means(bounds: Tensor, layout: Layout) -> Tensor:
    inside = _indicators(bounds, layout)
    return inside / inside.sum(2, keepdim=True).clamp(min=1)
