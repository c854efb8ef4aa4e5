"""The hierarchical decoder with aligned attention.

Shapes: R reviews, P places for sentences in the longest of them, H hidden units, K the width of a label.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from bench import SENTIMENTS
from bench.decoding import Decoder, State
from bench.systems.recurrent.cells import Recurrent
from bench.systems.recurrent.config import RecurrentConfig
from bench.systems.recurrent.layers import Attributes, Perceptron, embedding
from bench.systems.recurrent.network import ReviewNetwork, Written, sentence_by_sentence
from bench.systems.recurrent.packing import Packing, upload
from bench.systems.recurrent.reviews import Reviews, Sequences
from bench.systems.recurrent.vocabulary import END, NEVER_WRITTEN, START, Vocabulary
from bench.training.batching import Indices
from bench.training.config import Decoding
from bench.training.dropout import Dropout
from bench.training.word_loss import word_loss

# From a place, the reviews that have a sentence there, their seeds and the word LSTM's start: the sentences.
SentenceSource = Callable[[int, Indices, list[int], State], Sequences]


class HierarchicalNetwork(ReviewNetwork):
    LABEL_TABLES = ("aspects", "sentiments")

    def __init__(self, vocabulary: Vocabulary, config: RecurrentConfig) -> None:
        super().__init__()
        size, label_size = config.hidden_size, config.attribute_size
        self.words = embedding(len(vocabulary.words), config.word_size)
        self.attributes = Attributes(vocabulary.attribute_counts, config.attribute_size)
        self.aspects = embedding(len(vocabulary.aspects) + 1, label_size)
        self.sentiments = embedding(len(SENTIMENTS) + 1, label_size)
        self.label_mlp = Perceptron(2 * label_size, label_size)
        self.encoder = Perceptron(3 * config.attribute_size + label_size, size)
        self.sentence_lstm = Recurrent("lstm", size + label_size, size)
        self.query = nn.Linear(size, label_size, bias=False)
        # The pool has one label and so teaches no alignment: the bonus starts high enough to give it.
        self.alignment = nn.Parameter(torch.tensor(5.0))
        self.first_state_mlp = Perceptron(size + label_size, size)
        self.word_lstm = Recurrent("lstm", config.word_size + label_size, size)
        self.output = nn.Linear(size, len(vocabulary.words))
        self.dropout = Dropout(config.dropout)

    @torch.no_grad()
    def start_labels_from_unknown(self) -> None:
        """Fine-tuning then starts from the language model that the pool taught."""
        for table in (self.aspects, self.sentiments):
            table.weight[:-1] = table.weight[-1].clone()

    def loss(self, reviews: Reviews) -> Tensor:
        def true_sentences(place: int, active: Indices, _seeds: list[int], _start: State) -> Sequences:
            return reviews.words[reviews.starts[active] + place]

        states, targets = self._unroll(reviews, [0] * len(reviews), true_sentences)
        return word_loss(self.dropout(torch.cat(states)), self.output, torch.cat(targets))

    def write(self, plans: Reviews, decoding: Decoding, seeds: Sequence[int]) -> Written:
        decode = Decoder(self._step, START, END, decoding, NEVER_WRITTEN)
        written: Written = [[] for _ in seeds]

        def new_sentences(_place: int, active: Indices, own_seeds: list[int], start: State) -> Sequences:
            sentences = decode(start, own_seeds)
            for review, sentence in zip(active, sentences, strict=True):
                written[review].append(sentence)
            return Sequences.of([[*sentence, END] for sentence in sentences])

        self._unroll(plans, seeds, new_sentences)
        return written

    def _unroll(
        self, reviews: Reviews, seeds: Sequence[int], source: SentenceSource
    ) -> tuple[list[Tensor], list[Tensor]]:
        """The word LSTM's states and their target words, for each place in turn."""
        labels, present = self._labels(reviews)  # k: [R, P, K], and [R, P]
        mean_label = (labels * present[:, :, None]).sum(1) / present.sum(1, keepdim=True)
        attributes = self.attributes(upload(reviews.attributes, self.device)).flatten(1)
        memory = self.sentence_lstm.start(self.encoder(torch.cat([attributes, mean_label], 1)))  # from g
        last_word = torch.zeros_like(memory[:, 0])
        all_states, all_targets, going = [], [], np.arange(len(reviews))
        for place, active, own_seeds in sentence_by_sentence(reviews.counts, seeds):
            kept, going = upload(np.searchsorted(going, active), self.device), active
            labels, present, memory, last_word = (
                part.index_select(0, kept) for part in (labels, present, memory, last_word)
            )
            summary, memory = self.sentence_lstm.step(
                torch.cat([last_word, labels[:, place]], 1), memory
            )  # S_i
            focus = self._attend(summary, labels, present, place)  # r_i
            start = self.word_lstm.start(self.first_state_mlp(torch.cat([summary, focus], 1)))

            sentences = source(place, active, own_seeds, (start, focus))
            packing = Packing(sentences.lengths, self.device)
            words = self.dropout(self.words(packing.previous(sentences)))
            states = self.word_lstm(torch.cat([words, packing.spread(focus)], 1), packing, start)
            last_word = packing.last(states)
            all_states.append(states)
            all_targets.append(packing.pack(sentences.values))
        return all_states, all_targets

    def _labels(self, reviews: Reviews) -> tuple[Tensor, Tensor]:
        places = np.arange(reviews.counts.max())
        present = places < reviews.counts[:, None]
        ids = upload(reviews.labels[np.where(present, reviews.starts[:, None] + places, 0)], self.device)
        labels = self.label_mlp(torch.cat([self.aspects(ids[..., 0]), self.sentiments(ids[..., 1])], 2))
        return labels, upload(present, self.device)

    def _attend(self, summary: Tensor, labels: Tensor, present: Tensor, place: int) -> Tensor:
        scores = (labels * self.query(summary)[:, None]).sum(2) / math.sqrt(labels.shape[2])
        aligned = torch.arange(labels.shape[1], device=self.device) == place
        weights = (scores + self.alignment * aligned).masked_fill(~present, -math.inf).softmax(1)
        focus: Tensor = (weights[:, :, None] * labels).sum(1)
        return focus

    def _step(self, words: Tensor, state: State) -> tuple[Tensor, State]:
        memory, focus = state
        top, memory = self.word_lstm.step(torch.cat([self.words(words), focus], 1), memory)
        return self.output(top), (memory, focus)
