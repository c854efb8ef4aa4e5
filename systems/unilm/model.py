"""BERT as a sequence-to-sequence model: `[CLS] source [SEP] target [SEP]` under one attention mask.

The source sees the source. A target token also sees the target up to itself. A slot, which stands in for a
target token, sees the source, the target before that token, and itself. Nothing else sees a slot.
"""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from transformers import BertConfig, BertForMaskedLM

from bench import Example, Plan
from bench.decoding import Decoder, State
from bench.pieces import Pieces
from bench.pretrained import Backbone
from bench.systems.transformer.attention import Attend, Bias, Heads, Whole, biased, relative_bias
from bench.systems.transformer.cache import Cache
from bench.systems.transformer.config import PromptedDecoding
from bench.systems.transformer.layout import PADDING, Layout, padded
from bench.systems.transformer.network import Encoded, Network, check_positions, pair_list
from bench.systems.unilm.checkpoint import load_bert
from bench.systems.unilm.config import UniLMConfig
from bench.training.dropout import set_dropout
from bench.training.replay import Tensors, moved
from bench.training.word_loss import word_loss

SOURCE, TARGET, SLOT = 1, 2, 3

_BUCKETS, _MAX_DISTANCE = 32, 128


class Line(NamedTuple):
    source: list[int]
    target: list[int]
    slots: list[int]
    predicted: list[int]
    """What the last of those places should give, with PADDING where nothing is asked."""


def with_slots(item: Encoded, slots: list[int]) -> Line:
    """No slot sees the last target token, so it is left out."""
    return Line(item.source, item.target[:-1], slots, item.target)


class SequenceBert(Network[Encoded]):
    batches_by_length = True  # slots double a sequence, so padded attention would cost a third more time

    def __init__(self, backbone: Backbone, pieces: Pieces, config: UniLMConfig) -> None:
        super().__init__(pieces)
        self.model: Any
        if backbone.folder:
            self.model, table, self.max_distance = load_bert(backbone.folder)
        else:
            sizes: dict[str, Any] = {
                "num_hidden_layers": 1,
                "num_attention_heads": 4,
                "intermediate_size": 128,
            }
            settings = BertConfig(vocab_size=len(pieces), hidden_size=64, initializer_range=0.1, **sizes)
            self.model, table, self.max_distance = BertForMaskedLM(settings), None, _MAX_DISTANCE
        self.config = config
        self.first, self.end, self.mask = map(pieces.mark, ("[CLS]", "[SEP]", "[MASK]"))
        self.source_type = 4 if self.model.config.type_vocab_size == 6 else 0  # UniLM v1's are 4 and 5
        self.distances = None
        if config.relative_bias:
            table = torch.zeros(_BUCKETS, self.heads.count) if table is None else table.float().contiguous()
            self.distances = nn.Embedding.from_pretrained(table, freeze=False)
        set_dropout(self.model, config.dropout)
        self.model.get_input_embeddings().requires_grad_(config.train_embeddings)

    @property
    def heads(self) -> Heads:
        return Heads(self.model.config.num_attention_heads, dropout=self.config.dropout * self.training)

    @property
    def bias(self) -> Bias | None:
        return (
            None
            if self.distances is None
            else relative_bias(self.distances, self.max_distance, both_ways=True)
        )

    def source(self, plan: Plan) -> list[int]:
        return [self.first, *self.pieces.ids(pair_list(plan)), self.end]

    def encode(self, examples: Sequence[Example]) -> list[Encoded]:
        items = [Encoded(self.source(e.plan), [*self.pieces.ids(e.text), self.end]) for e in examples]
        check_positions(
            max(len(i.source) + len(i.target) for i in items), self.model.config.max_position_embeddings
        )
        return items

    def batch(self, items: Sequence[Encoded], learning: bool) -> Tensors:
        noisy = [self._corrupt(item.target) if learning else [self.mask] * len(item.target) for item in items]
        lay_out = self._masked if learning and self.config.objective == "masked" else with_slots
        return self.tensors(list(map(lay_out, items, noisy)))

    def batch_loss(self, batch: Tensors, learning: bool) -> Tensor:
        scored, head = Layout(batch["targets"] != PADDING), self.model.cls.predictions
        states, smoothing = (
            head.transform(self.read(batch, scored)[0]),
            self.config.label_smoothing * learning,
        )
        return word_loss(states, head.decoder, scored.ids(batch["targets"]), scored.weights, smoothing)

    def decoder(self, plans: Sequence[Plan], decoding: PromptedDecoding) -> tuple[Decoder, State]:
        sources = list(map(self.source, plans))
        check_positions(
            max(map(len, sources)) + decoding.max_tokens, self.model.config.max_position_embeddings
        )
        batch = moved(self.tensors([Line(source, [], [], []) for source in sources]), self.device)
        prefix = self.read(batch, Layout(batch["targets"] != PADDING))[1]
        cache, begun = Cache(prefix.heads, prefix.seen, prefix.keys.present, self.bias), False

        def step(tokens: Tensor, state: State) -> tuple[Tensor, State]:
            # The token just chosen takes the last slot's place and is cached; a new slot follows it.
            nonlocal begun
            inputs = torch.stack([tokens, torch.full_like(tokens, self.mask)])[0 if begun else 1 :]
            positions, begun = torch.stack([state[0] - 1, state[0]])[-len(inputs) :], True
            attend, rest = cache.advance(state[1:], positions, written=len(inputs), kept=len(inputs) - 1)
            is_target, slots = torch.ones_like(inputs).flatten(), itemgetter(slice(-len(tokens), None))
            states = self._layers(inputs.flatten(), positions.flatten(), is_target, attend, slots)
            return self.model.cls(states), (state[0] + 1, *rest)

        banned = {*self.pieces.marks(), *range(len(self.pieces), self.model.config.vocab_size)} - {self.end}
        state = (prefix.keys.present.sum(1), *cache.start)
        return Decoder(step, self.mask, self.end, decoding, sorted(banned)), state

    def tensors(self, lines: Sequence[Line]) -> Tensors:
        columns = {
            "tokens": [s + t + m for s, t, m, _ in lines],
            "kinds": [[SOURCE] * len(s) + [TARGET] * len(t) + [SLOT] * len(m) for s, t, m, _ in lines],
            "positions": [[*range(len(s + t)), *range(len(s), len(s + m))] for s, t, m, _ in lines],
            "targets": [[PADDING] * (len(s + t + m) - len(last)) + last for s, t, m, last in lines],
        }
        return {name: padded(rows, self.device) for name, rows in columns.items()}

    def read(self, batch: Tensors, wanted: Layout) -> tuple[Tensor, Whole]:
        """The last states as the rows of `wanted`, and the attention that made them."""
        kind, position = batch["kinds"], batch["positions"]
        layout = Layout(kind != PADDING)
        earlier = (kind[:, None] == TARGET) & (position[:, None] < position[:, :, None])
        visible = (kind[:, None] == SOURCE) | earlier | (layout.columns == layout.columns.T)
        bias = self.bias(position, position) if self.bias else None
        attend = Whole(self.heads, layout, layout, biased(visible[:, None], bias))
        inputs = layout.ids(batch["tokens"]), layout.ids(position), layout.unpad(kind) != SOURCE
        return self._layers(*inputs, attend, lambda rows: wanted.unpad(layout.pad(rows))), attend

    def _layers(
        self,
        tokens: Tensor,
        positions: Tensor,
        is_target: Tensor,
        attend: Attend,
        wanted: Callable[[Tensor], Tensor],
    ) -> Tensor:
        bert, types = self.model.bert, self.source_type + is_target.long()
        states: Tensor = bert.embeddings(tokens[None], types[None], positions[None])[0]
        for number, layer in enumerate(bert.encoder.layer):
            own = layer.attention.self
            mixed = attend(number, own.query(states), own.key(states), own.value(states))
            if number == len(bert.encoder.layer) - 1:  # the other rows have served their purpose as keys
                mixed, states = wanted(mixed), wanted(states)
            states = layer.attention.output(mixed, states)
            states = layer.output(layer.intermediate(states), states)
        return states

    def _masked(self, item: Encoded, noisy: list[int]) -> Line:
        count = min(self.config.most_masked, max(1, round(self.config.masked_share * len(noisy))))
        shown, predicted = list(item.target), [PADDING] * len(noisy)
        for place in torch.randperm(len(noisy))[:count].tolist():
            shown[place], predicted[place] = noisy[place], item.target[place]
        return Line(item.source, shown, [], predicted)

    def _corrupt(self, tokens: list[int]) -> list[int]:
        """80% masks, 10% random tokens, and 10% left as they are."""
        dice, random = torch.rand(len(tokens)), torch.randint(len(self.pieces), (len(tokens),))
        return torch.where(
            dice < 0.8, self.mask, torch.where(dice < 0.9, random, torch.tensor(tokens))
        ).tolist()
