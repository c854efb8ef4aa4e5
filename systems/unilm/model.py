"""BERT as a sequence-to-sequence model: `[CLS] source [SEP] target [SEP]` under one attention mask.

The source sees the source. A target token also sees the target up to itself. A slot, which stands in for a
target token, sees the source, the target before that token, and itself. Nothing else sees a slot.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor, nn
from transformers import BertConfig, BertForMaskedLM

from bench import Example, Plan
from bench.decoding import Decoder, State
from bench.pieces import Pieces
from bench.pretrained import Backbone
from bench.systems.transformer.attention import Attend, Bias, Heads, Layout, Whole, biased, relative_bias
from bench.systems.transformer.cache import Cache
from bench.systems.transformer.config import PromptedDecoding
from bench.systems.transformer.network import Encoded, Network, check_positions, pair_list
from bench.systems.unilm.checkpoint import load_bert
from bench.systems.unilm.config import UniLMConfig
from bench.training.dropout import set_dropout
from bench.training.word_loss import word_loss

SOURCE, TARGET, SLOT = 1, 2, 3  # padding is 0

_BUCKETS, _MAX_DISTANCE = 32, 128


class SequenceBert(Network[Encoded]):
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

    def text_loss(self, items: Sequence[Encoded]) -> Tensor:
        states = self.slot_states(items, [[self.mask] * len(item.target) for item in items])
        return self._word_loss(states, [token for item in items for token in item.target])

    def loss(self, items: Sequence[Encoded]) -> Tensor:
        corrupted = [self._corrupt(item.target) for item in items]
        if self.config.objective == "pseudo-masked":
            states, targets = self.slot_states(items, corrupted), [t for item in items for t in item.target]
            return self._word_loss(states, targets, self.config.label_smoothing)
        tokens, wanted, targets = [], [], []
        for item, noisy in zip(items, corrupted, strict=True):
            count = min(self.config.most_masked, max(1, round(self.config.masked_share * len(noisy))))
            chosen = sorted(torch.randperm(len(noisy))[:count].tolist())
            tokens.append([noisy[t] if t in chosen else token for t, token in enumerate(item.target)])
            wanted.append([len(item.source) + t for t in chosen])
            targets += [item.target[t] for t in chosen]
        states = self._read([item.source for item in items], tokens, [[] for _ in items], wanted)[0]
        return self._word_loss(states, targets, self.config.label_smoothing)

    def slot_states(self, items: Sequence[Encoded], slots: Sequence[list[int]]) -> Tensor:
        """[targets, d]. No slot sees the last target token, so it is left out."""
        starts = [len(item.source) + len(item.target) - 1 for item in items]
        wanted = [range(start, start + len(own)) for start, own in zip(starts, slots, strict=True)]
        return self._read(
            [item.source for item in items], [item.target[:-1] for item in items], slots, wanted
        )[0]

    def decoder(self, plans: Sequence[Plan], decoding: PromptedDecoding) -> tuple[Decoder, State]:
        sources, nothing = list(map(self.source, plans)), [list[int]() for _ in plans]
        check_positions(
            max(map(len, sources)) + decoding.max_tokens, self.model.config.max_position_embeddings
        )
        prefix = self._read(sources, nothing, nothing, nothing)[1]
        cache, begun = Cache(prefix.heads, prefix.seen, prefix.keys.present, self.bias), False

        def step(tokens: Tensor, state: State) -> tuple[Tensor, State]:
            # The token just chosen takes the last slot's place and is cached; a new slot follows it.
            nonlocal begun
            inputs = torch.stack([tokens, torch.full_like(tokens, self.mask)])[0 if begun else 1 :]
            positions, begun = torch.stack([state[0] - 1, state[0]])[-len(inputs) :], True
            attend, rest = cache.advance(state[1:], positions, written=len(inputs), kept=len(inputs) - 1)
            slots = torch.arange(inputs.numel() - len(tokens), inputs.numel(), device=self.device)
            is_target = torch.ones_like(inputs).flatten()
            states = self._layers(inputs.flatten(), positions.flatten(), is_target, attend, slots)
            return self.model.cls(states), (state[0] + 1, *rest)

        banned = {*self.pieces.marks(), *range(len(self.pieces), self.model.config.vocab_size)} - {self.end}
        state = (prefix.keys.present.sum(1), *cache.start)
        return Decoder(step, self.mask, self.end, decoding, sorted(banned)), state

    def _read(
        self,
        sources: Sequence[list[int]],
        targets: Sequence[list[int]],
        slots: Sequence[list[int]],
        wanted: Sequence[Sequence[int]],
    ) -> tuple[Tensor, Whole]:
        """The last states at the `wanted` places of each sequence, and the attention that made them."""
        parts = list(zip(sources, targets, slots, strict=True))
        lengths = [sum(map(len, own)) for own in parts]
        layout = Layout(lengths, self.device)
        kinds = layout.pack([[SOURCE] * len(s) + [TARGET] * len(t) + [SLOT] * len(m) for s, t, m in parts])
        positions = layout.pack([[*range(len(s + t)), *range(len(s), len(s + m))] for s, t, m in parts])
        kind, position = layout.pad(kinds), layout.pad(positions)
        earlier = (kind[:, None] == TARGET) & (position[:, None] < position[:, :, None])
        visible = (kind[:, None] == SOURCE) | earlier | (layout.columns == layout.columns.T)
        bias = self.bias(position, position) if self.bias else None
        attend = Whole(self.heads, layout, layout, biased(visible[:, None], bias))
        starts = accumulate(lengths, initial=0)
        rows = layout.pack(
            [[start + place for place in own] for own, start in zip(wanted, starts, strict=False)]
        )
        tokens = layout.pack([s + t + m for s, t, m in parts])
        return self._layers(tokens, positions, kinds != SOURCE, attend, rows), attend

    def _layers(
        self, tokens: Tensor, positions: Tensor, is_target: Tensor, attend: Attend, rows: Tensor
    ) -> Tensor:
        bert, types = self.model.bert, self.source_type + is_target.long()
        states: Tensor = bert.embeddings(tokens[None], types[None], positions[None])[0]
        for number, layer in enumerate(bert.encoder.layer):
            own = layer.attention.self
            mixed = attend(number, own.query(states), own.key(states), own.value(states))
            if number == len(bert.encoder.layer) - 1:  # the other rows have served their purpose as keys
                mixed, states = mixed.index_select(0, rows), states.index_select(0, rows)
            states = layer.attention.output(mixed, states)
            states = layer.output(layer.intermediate(states), states)
        return states

    def _word_loss(self, states: Tensor, targets: list[int], smoothing: float = 0.0) -> Tensor:
        head, wanted = self.model.cls.predictions, torch.tensor(targets).to(self.device, non_blocking=True)
        return word_loss(head.transform(states), head.decoder, wanted, smoothing=smoothing)

    def _corrupt(self, tokens: list[int]) -> list[int]:
        """80% masks, 10% random tokens, and 10% left as they are."""
        dice, random = torch.rand(len(tokens)), torch.randint(len(self.pieces), (len(tokens),))
        return torch.where(
            dice < 0.8, self.mask, torch.where(dice < 0.9, random, torch.tensor(tokens))
        ).tolist()
