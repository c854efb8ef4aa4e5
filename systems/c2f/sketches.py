"""Sketches: sentences in which all but the commonest words and phrases are parts of speech."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from bench.systems.recurrent.reviews import Sequences
from bench.systems.recurrent.vocabulary import END, SPECIAL_WORDS, UNKNOWN
from bench.training.batching import Indices

SLOT = -1


@dataclass(frozen=True)
class Sketcher:
    """A unit is a word or a merged n-gram; n-grams take the ids after the words'.

    A sentence's units and its sketch align one to one. The special ids are the same in both.
    """

    topic_words: list[list[int]]
    ngrams: list[list[int]]
    sketch_ids: list[int]
    """For each unit, its token in a sketch."""
    fixed_units: list[int]
    """For each token of a sketch, the unit that it stands for, or SLOT for a part of speech."""

    @classmethod
    def learn(
        cls,
        sentences: Sequences,
        tags: Sequence[str],
        topic_words: Indices,
        kept_words: int,
        kept_ngrams: int,
    ) -> "Sketcher":
        first = len(SPECIAL_WORDS)  # the vocabulary lists its words commonest first
        kept = {
            *range(first, min(first + kept_words, len(tags))),
            *topic_words[:, :kept_words].flatten().tolist(),
        }
        ngrams = [*_commonest(sentences, 3, kept_ngrams), *_commonest(sentences, 2, kept_ngrams)]
        fixed = [*range(first), *sorted(kept - set(range(first))), *range(len(tags), len(tags) + len(ngrams))]
        tokens = {token: index for index, token in enumerate([*fixed, *sorted(set(tags))])}
        units = range(len(tags) + len(ngrams))
        sketch_ids = [tokens[unit if unit in tokens else tags[unit]] for unit in units]
        return cls(topic_words.tolist(), ngrams, sketch_ids, [*fixed, *[SLOT] * len(set(tags))])

    def merge(self, sentences: Sequences) -> Sequences:
        """Words to units, from the left, trigrams before bigrams."""
        words = sentences.values.tolist()
        return Sequences.of(
            [
                list(self._units(words[start : start + length]))
                for start, length in zip(sentences.starts, sentences.lengths, strict=True)
            ]
        )

    def split(self, units: Sequence[int]) -> list[int]:
        first = len(self.sketch_ids) - len(self.ngrams)
        return list(
            chain.from_iterable(self.ngrams[unit - first] if unit >= first else [unit] for unit in units)
        )

    def sketch(self, units: Sequences) -> Sequences:
        return Sequences(self._sketch_table[units.values], units.lengths)

    def _units(self, words: list[int]) -> Iterator[int]:
        place = 0
        while place < len(words):
            ngram = tuple(words[place : place + 3])
            if ngram not in self._ngram_units:
                ngram = ngram[:2] if ngram[:2] in self._ngram_units else ngram[:1]
            yield self._ngram_units.get(ngram, ngram[0])
            place += len(ngram)

    @cached_property
    def _ngram_units(self) -> dict[tuple[int, ...], int]:
        return {
            tuple(ngram): unit
            for unit, ngram in enumerate(self.ngrams, len(self.sketch_ids) - len(self.ngrams))
        }

    @cached_property
    def _sketch_table(self) -> Indices:
        return np.array(self.sketch_ids)


def part_of_speech(words: Sequence[str]) -> list[str]:
    """Each word's usual Penn Treebank tag in TextBlob's lexicon. One that it lacks is a noun."""
    from textblob.en import parser

    return [parser.find_tags([word])[0][1] for word in words]


def _commonest(sentences: Sequences, size: int, count: int) -> list[list[int]]:
    words = sentences.values.tolist()
    ngrams = Counter(zip(*(words[offset:] for offset in range(size)), strict=False))
    whole = (ngram for ngram, _ in ngrams.most_common() if END not in ngram and UNKNOWN not in ngram)
    return [list(ngram) for ngram, _ in zip(whole, range(count), strict=False)]
