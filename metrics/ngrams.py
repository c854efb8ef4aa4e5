"""How often each text holds each n-gram, as arrays: the one pass behind BLEU, Dist-n and Self-BLEU."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, TypeAlias

from pydantic import Field

from bench.config import Config
from bench.metrics.tokens import tokens

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Integers: TypeAlias = "NDArray[np.int64]"
Split = Callable[[str], Sequence[str]]

MAX_ORDER = 4


class NgramConfig(Config):
    order: int = Field(MAX_ORDER, ge=1, le=MAX_ORDER)


@dataclass(frozen=True)
class Occurrences:
    """A row for each n-gram and text that holds it, sorted by both. N-grams are numbered from 0."""

    ngram: Integers
    text: Integers
    count: Integers


@dataclass(frozen=True)
class NgramTable:
    lengths: Integers
    """Tokens in each text."""
    occurrences: dict[int, Occurrences]
    """By order."""

    def totals(self, order: int) -> Integers:
        """N-grams in each text."""
        return (self.lengths - order + 1).clip(min=0)


def count_ngrams(texts: tuple[str, ...], split: Split = tokens) -> NgramTable:
    import numpy as np

    tokenised = list(map(split, texts))
    words = list(chain.from_iterable(tokenised))
    vocabulary = {word: number for number, word in enumerate(dict.fromkeys(words))}
    word_ids = np.fromiter(map(vocabulary.__getitem__, words), np.int64, len(words))
    lengths = np.fromiter(map(len, tokenised), np.int64, len(texts))
    owners = np.repeat(np.arange(len(texts)), lengths)
    text_ends = lengths.cumsum()[owners]

    occurrences = {}
    starts, ngrams = np.arange(len(words)), word_ids
    for order in range(1, MAX_ORDER + 1):
        if order > 1:
            # An n-gram is a shorter one and a word. Renumbering at each order keeps the key in 64 bits.
            fits = starts + order <= text_ends[starts]
            starts = starts[fits]
            keys = ngrams[fits] * len(vocabulary) + word_ids[starts + order - 1]
            ngrams = np.unique(keys, return_inverse=True)[1]
        pairs, counts = np.unique(ngrams * len(texts) + owners[starts], return_counts=True)
        occurrences[order] = Occurrences(pairs // len(texts), pairs % len(texts), counts)
    return NgramTable(lengths, occurrences)
