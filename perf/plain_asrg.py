"""ASRG's generator as one would write it from PyTorch's tutorials: padded, on the stock layers."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from bench.systems.asrg.config import ASRGConfig
from bench.systems.recurrent.reviews import Reviews
from bench.systems.recurrent.vocabulary import START, Vocabulary

PADDING = -100


def padded(reviews: Reviews, device: str) -> tuple[Tensor, ...]:
    """Sentences are padded to the longest; there are no padding sentences."""
    places = np.arange(reviews.words.lengths.max())
    real = places < reviews.words.lengths[:, None]
    targets = np.full(real.shape, PADDING)
    targets[real] = reviews.words.values
    present = np.arange(reviews.counts.max()) < reviews.counts[:, None]
    arrays = (targets, np.flatnonzero(present), reviews.attributes[reviews.owners], reviews.labels)
    grid = torch.empty(*present.shape, 0)  # only its shape is needed
    return *(torch.from_numpy(array).to(device, non_blocking=True) for array in arrays), grid


class PlainGenerator(nn.Module):
    def __init__(self, vocabulary: Vocabulary, config: ASRGConfig) -> None:
        super().__init__()
        size, pairs = config.hidden_size, 3 * len(vocabulary.aspects)
        self.words = nn.Embedding(len(vocabulary.words), config.word_size)
        self.attributes = nn.ModuleList(
            nn.Embedding(n, config.attribute_size) for n in vocabulary.attribute_counts
        )
        self.convolution = nn.Conv1d(config.word_size, size, 3, padding=1)
        self.context, self.first_state = nn.Linear(2 * size, size), nn.Linear(2 * size, size)
        self.outline = nn.Linear(3 * config.attribute_size + size, size)
        self.mean, self.log_variance = nn.Embedding(pairs, size), nn.Embedding(pairs, size)
        self.gru = nn.GRU(config.word_size, size, batch_first=True)
        self.output = nn.Linear(size, len(vocabulary.words))
        self.aspect, self.sentiment = nn.Linear(size, len(vocabulary.aspects)), nn.Linear(size, 3)
        self.dropout = nn.Dropout(config.dropout)

    def forward(
        self, targets: Tensor, slots: Tensor, attributes: Tensor, labels: Tensor, grid: Tensor
    ) -> Tensor:
        real, words = (targets != PADDING)[:, :, None], targets.clamp(min=0)
        sentences = self.convolution(self.words(words).mT).mT.masked_fill(~real, -torch.inf).amax(1)
        by_review = sentences.new_zeros(len(grid) * grid.shape[1], sentences.shape[1]).index_copy(
            0, slots, sentences
        )
        by_review = by_review.view(len(grid), grid.shape[1], -1).unbind(1)
        contexts = [torch.zeros_like(by_review[0])]
        for sentence in by_review[:-1]:
            contexts.append(self.context(torch.cat([contexts[-1], sentence], 1)).tanh())
        context = torch.stack(contexts, 1).flatten(0, 1)[slots]
        embedded = [table(ids) for table, ids in zip(self.attributes, attributes.T, strict=True)]
        outline = self.dropout(self.outline(torch.cat([*embedded, context], 1)).tanh())
        pairs = 3 * labels[:, 0] + labels[:, 1]
        z = self.mean(pairs) + (self.log_variance(pairs) / 2).exp() * torch.randn_like(outline)
        inputs = self.dropout(self.words(nn.functional.pad(words[:, :-1], (1, 0), value=START)))
        states = self.gru(inputs, self.first_state(torch.cat([outline, z], 1)).tanh()[None].float())[0]
        pooled = (states * real).sum(1) / real.sum(1)
        text = cross_entropy(self.output(self.dropout(states)).flatten(0, 1), targets.flatten())
        return (
            text
            + cross_entropy(self.aspect(pooled), labels[:, 0])
            + cross_entropy(self.sentiment(pooled), labels[:, 1])
        )
