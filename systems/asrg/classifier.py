"""The aspect and sentiment classifier, Eq. 9 to 12, 14 and 15."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import nll_loss

from bench import SENTIMENTS
from bench.systems.asrg.config import ASRGConfig
from bench.systems.recurrent.cells import Recurrent
from bench.systems.recurrent.layers import embedding
from bench.systems.recurrent.network import Network
from bench.systems.recurrent.packing import Packing, upload
from bench.systems.recurrent.reviews import Sequences
from bench.systems.recurrent.vocabulary import Vocabulary
from bench.training.batching import Indices, sorted_batches
from bench.training.dropout import Dropout

_PREDICTION_BATCH = 1024


class Classifier(Network):
    def __init__(self, vocabulary: Vocabulary, config: ASRGConfig) -> None:
        super().__init__()
        self.size = size = config.hidden_size
        self.words = embedding(len(vocabulary.words), config.word_size)
        self.gru = Recurrent("gru", config.word_size, size)
        self.attention = nn.Linear(size, 2, bias=False)  # the vectors v for aspect and for sentiment
        self.aspect_head = nn.Linear(size, len(vocabulary.aspects), bias=False)
        self.sentiment_head = nn.Linear(2 * size, len(SENTIMENTS), bias=False)
        self.dropout = Dropout(config.classifier_dropout)

    def forward(self, sentences: Sequences) -> tuple[Tensor, Tensor]:
        """Log-probabilities of each sentence's aspect [S, A] and sentiment [S, Y]."""
        packing = Packing(sentences.lengths, self.device)
        words = self.dropout(self.words(packing.pack(sentences.values)))
        states = self.gru(words, packing, self.gru.start(words.new_zeros(len(sentences), self.size)))  # Eq. 9
        weights = _softmax_within_sentences(
            self.attention(states).to(states.dtype), packing
        )  # Eq. 10: [T, 2]
        pooled = self.dropout(packing.sum(weights[:, :, None] * states[:, None]))  # [S, 2, H]
        logits = self.aspect_head(pooled[:, 0]), self.sentiment_head(pooled.flatten(1))  # Eq. 11
        return logits[0].to(states.dtype).log_softmax(1), logits[1].to(states.dtype).log_softmax(1)

    def labelled_loss(self, sentences: Sequences, labels: Indices) -> Tensor:
        """Eq. 12, as a mean over sentences."""
        aspects, sentiments = self(sentences)
        targets = upload(labels, self.device)
        return nll_loss(aspects, targets[:, 0]) + nll_loss(sentiments, targets[:, 1])

    def reward_loss(self, sentences: Sequences, rewards: Tensor) -> Tensor:
        """Eq. 15, as a mean over sentences. There are few label pairs, so the expectation is exact."""
        aspects, sentiments = self(sentences)
        loss: Tensor = -((aspects[:, :, None] + sentiments[:, None]).exp() * rewards).sum((1, 2)).mean()
        return loss

    @torch.no_grad()
    def predict(self, sentences: Sequences) -> tuple[Indices, NDArray[np.float32]]:
        """The likeliest aspect and sentiment [S, 2], and their probabilities [S, 2]."""
        labels, confidences = (
            np.empty((len(sentences), 2), np.int64),
            np.empty((len(sentences), 2), np.float32),
        )
        for batch in sorted_batches(sentences.lengths, _PREDICTION_BATCH):
            for column, log_probabilities in enumerate(self(sentences[batch])):
                best, label = log_probabilities.cpu().max(1)
                labels[batch, column], confidences[batch, column] = label.numpy(), best.exp().numpy()
        return labels, confidences


def rewards(log_likelihoods: Tensor, lengths: Tensor, config: ASRGConfig) -> Tensor:
    """Eq. 13 and 14: [S, A, Y]. The literal product of probabilities hardly ever passes lambda."""
    if config.reward == "geometric-mean":
        log_likelihoods = log_likelihoods / lengths[:, None, None]
    reward = log_likelihoods.exp()
    return reward * (reward >= config.reward_threshold)


def _softmax_within_sentences(scores: Tensor, packing: Packing) -> Tensor:
    rows = packing.rows[:, None].expand_as(scores)
    highest = scores.new_zeros(len(packing.order), scores.shape[1])
    highest.scatter_reduce_(0, rows, scores.detach(), "amax", include_self=False)
    exponentials = (scores - packing.spread(highest)).exp()
    return exponentials / packing.spread(packing.sum(exponentials))
