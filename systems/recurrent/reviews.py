"""Reviews as flat arrays of ids, which batches are cut from without any padding."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from bench.training.batching import Indices


def spans(starts: Indices, lengths: Indices) -> Indices:
    """The ranges `start .. start + length`, one after another."""
    return np.repeat(starts - starts_of(lengths), lengths) + np.arange(lengths.sum())


def starts_of(lengths: Indices) -> Indices:
    return np.cumsum(lengths) - lengths


class Sequences:
    """Sequences of ids, of any lengths, laid end to end."""

    def __init__(self, values: Indices, lengths: Indices) -> None:
        self.values, self.lengths, self.starts = values, lengths, starts_of(lengths)

    @classmethod
    def of(cls, lists: Sequence[Sequence[int]]) -> "Sequences":
        return cls(np.fromiter(chain.from_iterable(lists), np.int64), np.fromiter(map(len, lists), np.int64))

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, rows: Indices) -> "Sequences":
        return Sequences(self.values[spans(self.starts[rows], self.lengths[rows])], self.lengths[rows])

    def joined(self, counts: Indices) -> "Sequences":
        """Each run of `counts` neighbours as one sequence."""
        return Sequences(self.values, np.add.reduceat(self.lengths, starts_of(counts)))


@dataclass(frozen=True)
class Reviews:
    attributes: Indices
    """[reviews, 3]: user, item and rating."""
    counts: Indices
    """[reviews]: how many sentences each has."""
    starts: Indices
    """[reviews]: the row of each one's first sentence."""
    labels: Indices
    """[sentences, 2]: aspect and sentiment. Unlabelled sentences have the id after the last class."""
    words: Sequences
    """A sequence for each sentence, ending with END."""

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, reviews: Indices) -> "Reviews":
        rows, counts = self.sentence_rows(reviews), self.counts[reviews]
        return Reviews(
            self.attributes[reviews], counts, starts_of(counts), self.labels[rows], self.words[rows]
        )

    def __add__(self, other: "Reviews") -> "Reviews":
        join = np.concatenate
        counts = join([self.counts, other.counts])
        words = Sequences(
            join([self.words.values, other.words.values]), join([self.words.lengths, other.words.lengths])
        )
        attributes, labels = join([self.attributes, other.attributes]), join([self.labels, other.labels])
        return Reviews(attributes, counts, starts_of(counts), labels, words)

    def sentence_rows(self, reviews: Indices) -> Indices:
        return spans(self.starts[reviews], self.counts[reviews])

    @property
    def owners(self) -> Indices:
        """[sentences]: the review that each belongs to."""
        return np.repeat(np.arange(len(self)), self.counts)

    @property
    def lengths(self) -> Indices:
        """[reviews]: tokens, counting each sentence's END."""
        return self.words.joined(self.counts).lengths
