"""Turns reviews and plans into ids, and ids back into text."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from bench import SENTIMENTS, Example, Plan, Step, TrainingData
from bench.examples import RATINGS
from bench.systems.recurrent.reviews import Reviews, Sequences, starts_of
from bench.text import detokenise, tokenise

UNKNOWN, START, END = range(3)
SPECIAL_WORDS = ("<unknown>", "<start>", "<end>")
NEVER_WRITTEN = (UNKNOWN, START)


@dataclass(frozen=True)
class Vocabulary:
    words: list[str]
    users: list[str]
    items: list[str]
    aspects: list[str]

    @classmethod
    def learn(cls, data: TrainingData, min_word_count: int, max_words: int) -> "Vocabulary":
        reviews = [*data.train, *data.pool]
        counts = Counter(chain.from_iterable(tokenise(review.text) for review in reviews))
        common = [word for word, count in counts.most_common(max_words) if count >= min_word_count]
        users = sorted({review.plan.user for review in reviews if review.plan.user is not None})
        items = sorted({review.plan.item for review in reviews if review.plan.item is not None})
        # However small the corpus, there must be a word to write.
        words = common or [word for word, _ in counts.most_common(max_words)]
        return cls([*SPECIAL_WORDS, *words], users, items, list(data.aspects))

    @property
    def attribute_counts(self) -> tuple[int, int, int]:
        """Rows of the user, item and rating tables. Row 0 of each is the unknown."""
        return len(self.users) + 1, len(self.items) + 1, len(RATINGS) + 1

    def encode(self, reviews: Sequence[Example]) -> Reviews:
        words = self.encode_sentences(sentence for review in reviews for sentence in review.sentences)
        return self._reviews([review.plan for review in reviews], [len(r.sentences) for r in reviews], words)

    def encode_plans(self, plans: Sequence[Plan]) -> Reviews:
        """Reviews whose sentences are still empty."""
        counts = [len(plan.steps) for plan in plans]
        return self._reviews(plans, counts, Sequences.of([[]] * sum(counts)))

    def encode_sentences(self, sentences: Iterable[str]) -> Sequences:
        return Sequences.of([[*self.word_ids(tokenise(sentence)), END] for sentence in sentences])

    def word_ids(self, words: Iterable[str]) -> list[int]:
        known = self._ids[0]
        return [known.get(word, UNKNOWN) for word in words]

    def text(self, ids: Iterable[int]) -> str:
        return detokenise(self.words[index] for index in ids)

    def step(self, aspect: int, sentiment: int) -> Step:
        return Step(self.aspects[aspect], SENTIMENTS[sentiment])

    def _reviews(self, plans: Sequence[Plan], counts: list[int], words: Sequences) -> Reviews:
        _, users, items = self._ids
        attributes = [(users.get(plan.user, 0), items.get(plan.item, 0), plan.rating or 0) for plan in plans]
        labels = [
            label
            for plan, count in zip(plans, counts, strict=True)
            for label in [
                (self.aspects.index(step.aspect), SENTIMENTS.index(step.sentiment)) for step in plan.steps
            ]
            or [(len(self.aspects), len(SENTIMENTS))] * count
        ]
        sizes = np.array(counts, np.int64)
        return Reviews(
            np.array(attributes, np.int64).reshape(-1, 3),
            sizes,
            starts_of(sizes),
            np.array(labels, np.int64).reshape(-1, 2),
            words,
        )

    @cached_property
    def _ids(self) -> list[dict[str | None, int]]:
        tables = ((self.words, 0), (self.users, 1), (self.items, 1))
        return [{name: index for index, name in enumerate(names, first)} for names, first in tables]
