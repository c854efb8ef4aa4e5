"""CapsNet-BERT's network. Shapes: B questions, L tokens, C capsule size, Y sentiments."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot
from torch.nn.utils.rnn import pad_sequence
from transformers import BertConfig, BertModel

from bench import SENTIMENTS
from bench.metrics.capsnet.readings import Reading, lengths_of, read
from bench.pieces import Pieces
from bench.pretrained import Backbone, load_pretrained
from bench.progress import track
from bench.training.batching import sorted_batches
from bench.training.dropout import Dropout, set_dropout

if TYPE_CHECKING:
    from bench.metrics.capsnet import ClassifierConfig

_BATCH = 32
_FIRST_SHARPNESS = 10.0


class CapsNet(nn.Module):
    def __init__(self, backbone: Backbone, pieces: Pieces, config: "ClassifierConfig") -> None:
        super().__init__()
        self.pieces, self.append_aspect = pieces, config.append_aspect
        self.bert: Any
        if backbone.folder:
            self.bert = load_pretrained(BertModel, backbone, add_pooling_layer=False)
        else:
            sizes: dict[str, Any] = {
                "num_hidden_layers": 2,
                "num_attention_heads": 2,
                "intermediate_size": 64,
            }
            self.bert = BertModel(
                BertConfig(vocab_size=len(pieces), hidden_size=32, initializer_range=0.1, **sizes), False
            )
        set_dropout(self.bert, config.dropout)
        for layer in self.bert.encoder.layer:
            layer.attention.self.dropout.p = 0.0  # with it, a CPU has no fused attention
        self.bert.get_input_embeddings().requires_grad_(backbone.folder is None)
        self.head = Head(self.bert.config.hidden_size, config.capsule_size, config.dropout)
        if not config.append_aspect:
            self.head.attend_to_the_aspect()

    def read(self, questions: Sequence[tuple[str, str]]) -> list[Reading]:
        return read(questions, self.pieces, self.append_aspect)

    def forward(self, readings: Sequence[Reading]) -> Tensor:
        """[B, Y]: the length of each class's capsule, for each question of each reading in turn."""
        ids = pad_sequence([torch.tensor(r.sentence + r.suffix) for r in readings], True)
        parts = pad_sequence(
            [torch.tensor([1] * len(r.sentence) + [2] * len(r.suffix)) for r in readings], True
        )
        asked = [(row, places) for row, r in enumerate(readings) for places in r.places.values()]
        rows = torch.tensor([row for row, _ in asked])
        in_aspect = torch.stack([torch.isin(torch.arange(ids.shape[1]), torch.tensor(at)) for _, at in asked])
        ids, parts, rows, in_aspect = (
            tensor.to(self.head.guides.device, non_blocking=True) for tensor in (ids, parts, rows, in_aspect)
        )
        states = self.bert(ids, attention_mask=parts > 0, token_type_ids=(parts == 2).long())[0]
        with torch.autocast(ids.device.type, enabled=False):
            lengths: Tensor = self.head(states.float().index_select(0, rows), parts[rows] == 1, in_aspect)
            return lengths

    @torch.no_grad()
    def predict(self, questions: Sequence[tuple[str, str]]) -> list[int]:
        readings, labels = self.read(questions), dict[int, int]()
        for rows in track("Classifying", sorted_batches(lengths_of(readings), _BATCH)):
            batch = [readings[row] for row in rows]
            numbers = [number for reading in batch for number in reading.places]
            labels |= zip(numbers, self(batch).argmax(1).tolist(), strict=True)
        return [labels[number] for number in range(len(questions))]


class Head(nn.Module):
    def __init__(self, width: int, size: int, dropout: float) -> None:
        super().__init__()
        self.words, self.aspect = nn.Linear(width, size), nn.Linear(width, size)
        self.attention, self.routing = (nn.Linear(size, size, bias=False) for _ in range(2))
        self.guides = nn.Parameter(torch.randn(len(SENTIMENTS), size) * (2 / (size + len(SENTIMENTS))) ** 0.5)
        self.scale = nn.Parameter(torch.tensor(5.0))
        self.dropout = Dropout(dropout)

    @torch.no_grad()
    def attend_to_the_aspect(self) -> None:
        """Start with attention on the words most like the aspect: its own, where BERT holds its context."""
        self.aspect.load_state_dict(self.words.state_dict())
        self.attention.weight.copy_(_FIRST_SHARPNESS * torch.eye(len(self.attention.weight)))

    def forward(self, states: Tensor, in_sentence: Tensor, in_aspect: Tensor) -> Tensor:
        aspect = (states * in_aspect[:, :, None]).sum(1) / in_aspect.sum(1, keepdim=True)
        words = squash(self.dropout(self.words(states)))  # P: [B, L, C]
        aspect = squash(self.dropout(self.aspect(aspect)))  # A: [B, C]
        scores = (words * self.attention(aspect)[:, None]).sum(2)
        attention = scores.masked_fill(~in_sentence, -torch.inf).softmax(1)  # u: [B, L]
        routing = (words @ self.routing(squash(self.guides)).T).softmax(2)  # w: [B, L, Y]
        classes = self.scale * (attention[:, :, None] * routing).mT @ words  # [B, Y, C]
        lengths: Tensor = squash(self.dropout(classes)).norm(dim=2)
        return lengths


def squash(vectors: Tensor) -> Tensor:
    length: Tensor = vectors.norm(dim=-1, keepdim=True)
    return vectors * length / (1 + length**2)


def margin_loss(lengths: Tensor, labels: Tensor) -> Tensor:
    true = one_hot(labels, lengths.shape[1])
    return (true * (0.9 - lengths).relu() ** 2 + 0.6 * (1 - true) * (lengths - 0.1).relu() ** 2).sum(1).mean()
