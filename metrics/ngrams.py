"""How often each text holds each n-gram, as arrays: the one pass behind BLEU, Dist-n and Self-BLEU."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, count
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
    lengths = np.fromiter(map(len, tokenised), np.int64, len(texts))
    number_of = defaultdict[str, int](count().__next__).__getitem__
    words = np.fromiter(map(number_of, chain.from_iterable(tokenised)), np.int64, lengths.sum())
    owners = np.repeat(np.arange(len(texts)), lengths)
    words_left = lengths.cumsum()[owners] - np.arange(len(words))

    occurrences = {}
    starts, ngrams = np.arange(len(words)), np.zeros(len(words), np.int64)
    for order in range(1, MAX_ORDER + 1):
        # An n-gram is a shorter one and a word. The starts are in the order of the shorter ones, so a stable
        # sort by that word brings equal n-grams together. A rank in the low bits makes the quick sort stable.
        fitting = np.flatnonzero(words_left[starts] >= order)
        keys = np.sort(words[starts[fitting] + order - 1] << 32 | fitting)
        ranks = keys & (1 << 32) - 1
        starts, is_new = starts[ranks], _changes(keys >> 32) | _changes(ngrams[ranks])
        ngrams, holders = is_new.cumsum() - 1, owners[starts]
        firsts = np.flatnonzero(is_new | _changes(holders))
        occurrences[order] = Occurrences(ngrams[firsts], holders[firsts], np.diff(firsts, append=len(starts)))
    return NgramTable(lengths, occurrences)


def _changes(values: Integers) -> "NDArray[np.bool]":
    import numpy as np

    changed = np.ones(len(values), bool)
    changed[1:] = values[1:] != values[:-1]
    return changed
