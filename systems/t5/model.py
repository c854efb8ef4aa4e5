"""transformers' T5, run on packed tokens."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

import torch
from torch import Tensor
from transformers import T5Config, T5ForConditionalGeneration

from bench import Example, Output, Plan, Task
from bench.decoding import Decoder, State
from bench.pieces import Pieces
from bench.pretrained import Backbone, load_pretrained
from bench.systems.transformer.attention import Attend, Bias, Heads, Layout, Whole, biased, relative_bias
from bench.systems.transformer.cache import Cache
from bench.systems.transformer.config import FinetunedConfig, PromptedDecoding
from bench.systems.transformer.network import Encoded, Network, pair_list
from bench.training.dropout import set_dropout
from bench.training.word_loss import word_loss

Consult = Callable[[int, Tensor], Tensor]
"""From a layer's number and its queries, to what they read in the source."""


class T5Network(Network[Encoded]):
    def __init__(self, backbone: Backbone, pieces: Pieces, config: FinetunedConfig, task: Task) -> None:
        super().__init__(pieces)
        self.model: Any
        if backbone.folder:
            self.model = load_pretrained(T5ForConditionalGeneration, backbone)
        else:
            sizes: dict[str, Any] = {"d_model": 64, "d_kv": 16, "d_ff": 128, "num_layers": 1, "num_heads": 4}
            self.model = T5ForConditionalGeneration(T5Config(vocab_size=len(pieces), **sizes))
        self.task, self.dropout = task, config.dropout
        self.start, self.end, self.between = map(pieces.mark, ("<pad>", "</s>", "<extra_id_0>"))
        set_dropout(self.model, config.dropout)
        for table in (self.model.shared, self.model.lm_head):
            table.requires_grad_(config.train_embeddings)

    @property
    def heads(self) -> Heads:
        return Heads(self.model.config.num_heads, 1.0, self.dropout * self.training)

    def source(self, plan: Plan) -> list[int]:
        wanted = f"review with rating {plan.rating}:" if self.task == "review" else "sentence with"
        return [*self.pieces.ids(f"generate a {wanted} {pair_list(plan)}."), self.end]

    def encode(self, examples: Sequence[Example]) -> list[Encoded]:
        def target(example: Example) -> list[int]:
            tokens = [token for text in example.sentences for token in [*self.pieces.ids(text), self.between]]
            return [*tokens[:-1], self.end]

        return [Encoded(self.source(example.plan), target(example)) for example in examples]

    def output(self, tokens: list[int]) -> Output:
        if self.task == "sentence":
            return super().output(tokens)
        parts = groupby(tokens, self.between.__eq__)
        return Output.from_sentences(self.pieces.text(list(part)) for is_mark, part in parts if not is_mark)

    def text_loss(self, items: Sequence[Encoded]) -> Tensor:
        sources, memory = self._read([item.source for item in items])
        layout = Layout([len(item.target) for item in items], self.device)
        mask = biased(layout.causal, self._bias(self.model.decoder)(layout.columns, layout.columns))
        across = Whole(self.heads, layout, sources, sources.everything)
        states = self._layers(
            self.model.decoder,
            layout.pack([[self.start, *item.target[:-1]] for item in items]),
            Whole(self.heads, layout, layout, mask),
            lambda layer, queries: across(layer, queries, *memory[layer]),
        )
        return word_loss(states, self.model.lm_head, layout.pack([item.target for item in items]))

    def decoder(self, plans: Sequence[Plan], decoding: PromptedDecoding) -> tuple[Decoder, State]:
        sources, memory = self._read(list(map(self.source, plans)))
        stacked = [torch.stack([self.heads.split(sources.pad(part)) for part in layer]) for layer in memory]
        across = Cache(self.heads, stacked, sources.present)
        empty = [layer[:, :, :, :0] for layer in stacked]
        own = Cache(self.heads, empty, sources.present[:, :0], self._bias(self.model.decoder))

        def step(tokens: Tensor, state: State) -> tuple[Tensor, State]:
            positions = state[0][None]
            attend, written = own.advance(state[1:3], positions)
            consult, source = across.advance(state[3:], positions, written=0, kept=0)
            states = self._layers(self.model.decoder, tokens, attend, consult.read)
            return self.model.lm_head(states), (state[0] + 1, *written, *source)

        allowed = {self.end, self.between} if self.task == "review" else {self.end}
        banned = {*self.pieces.marks(), *range(len(self.pieces), self.model.config.vocab_size)} - allowed
        state = (torch.zeros_like(own.start[0]), *own.start, *across.start)
        return Decoder(step, self.start, self.end, decoding, sorted(banned)), state

    def _read(self, sources: Sequence[Sequence[int]]) -> tuple[Layout, list[tuple[Tensor, Tensor]]]:
        """The keys and values that each decoder layer finds in the sources."""
        layout = Layout(list(map(len, sources)), self.device)
        mask = biased(layout.everything, self._bias(self.model.encoder)(layout.columns, layout.columns))
        states = self._layers(
            self.model.encoder, layout.pack(sources), Whole(self.heads, layout, layout, mask)
        )
        layers = (block.layer[1].EncDecAttention for block in self.model.decoder.block)
        return layout, [(layer.k(states), layer.v(states)) for layer in layers]

    def _layers(self, stack: Any, tokens: Tensor, attend: Attend, consult: Consult | None = None) -> Tensor:
        states = stack.dropout(stack.embed_tokens(tokens))
        for number, block in enumerate(stack.block):
            first, *_, feed_forward = block.layer
            own, normed = first.SelfAttention, first.layer_norm(states)
            states = states + first.dropout(
                own.o(attend(number, own.q(normed), own.k(normed), own.v(normed)))
            )
            if consult:
                second, across = block.layer[1], block.layer[1].EncDecAttention
                states = states + second.dropout(
                    across.o(consult(number, across.q(second.layer_norm(states))))
                )
            states = feed_forward(states)
        last: Tensor = stack.dropout(stack.final_layer_norm(states))
        return last * last.shape[1] ** -0.5 if consult and self.model.config.scale_decoder_outputs else last

    def _bias(self, stack: Any) -> Bias:
        first = stack.block[0].layer[0].SelfAttention
        return relative_bias(
            first.relative_attention_bias, first.relative_attention_max_distance, not first.is_decoder
        )
