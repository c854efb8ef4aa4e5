"""Networks that write a review as one sequence, from its user, item and rating."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from itertools import groupby

import numpy as np
from torch import Tensor, nn

from bench.decoding import Decoder, State
from bench.systems.recurrent.cells import Recurrent
from bench.systems.recurrent.config import RecurrentConfig
from bench.systems.recurrent.layers import Attributes, embedding
from bench.systems.recurrent.network import ReviewNetwork, Written
from bench.systems.recurrent.packing import Packing, upload
from bench.systems.recurrent.reviews import Reviews, Sequences
from bench.systems.recurrent.vocabulary import END, NEVER_WRITTEN, START, Vocabulary
from bench.training.config import Decoding
from bench.training.dropout import Dropout
from bench.training.word_loss import word_loss


class WholeReviewNetwork(ReviewNetwork):
    """END closes each sentence but the last, which is closed by an id of its own: `stop`."""

    recurrent: Recurrent

    def __init__(self, vocabulary: Vocabulary, config: RecurrentConfig) -> None:
        super().__init__()
        self.stop = len(vocabulary.words)
        self.attributes = Attributes(vocabulary.attribute_counts, config.attribute_size)
        self.words = embedding(self.stop, config.word_size)
        self.dropout = Dropout(config.dropout)
        self.output = nn.Linear(config.hidden_size, self.stop + 1)

    @abstractmethod
    def condition(self, attributes: Tensor) -> tuple[Tensor, Tensor]:
        """From embeddings [N, 3, A]: the first hidden vectors [N, layers * H], and what `readout` needs."""

    @abstractmethod
    def readout(self, states: Tensor, context: Tensor, packing: Packing | None) -> Tensor:
        """What the output layer reads. `context` has a row for each review."""

    def loss(self, reviews: Reviews) -> Tensor:
        text = reviews.words.joined(reviews.counts)
        text = Sequences(text.values.copy(), text.lengths)
        text.values[np.cumsum(text.lengths) - 1] = self.stop
        packing = Packing(text.lengths, self.device)
        state, context = self._begin(reviews)
        states = self.recurrent(self.dropout(self.words(packing.previous(text))), packing, state)
        features = self.dropout(self.readout(states, context, packing))
        return word_loss(features, self.output, packing.pack(text.values))

    def write(self, plans: Reviews, decoding: Decoding, seeds: Sequence[int]) -> Written:
        texts = Decoder(self._step, START, self.stop, decoding, NEVER_WRITTEN)(self._begin(plans), seeds)
        return [[list(words) for is_end, words in groupby(text, END.__eq__) if not is_end] for text in texts]

    def _begin(self, reviews: Reviews) -> State:
        hidden, context = self.condition(self.attributes(upload(reviews.attributes, self.device)))
        return self.recurrent.start(hidden), context

    def _step(self, words: Tensor, state: State) -> tuple[Tensor, State]:
        memory, context = state
        top, memory = self.recurrent.step(self.words(words), memory)
        logits = self.output(self.readout(top, context, None))
        opening = (words == START) | (words == END)
        for mark in (END, self.stop):  # no sentence is empty
            logits[:, mark].masked_fill_(opening, -math.inf)
        return logits, (memory, context)
