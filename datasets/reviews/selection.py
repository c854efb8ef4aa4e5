"""Chooses reviews by a hash of their ids, so that every machine makes the same choice."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from bench import Example, Plan
from bench.hashing import stable_number
from bench.text import identity

_SENTENCES_WORTH_LABELLING = 3  # shorter reviews have hardly any plan to follow


def sample(reviews: Iterable[Example], most: int) -> list[Example]:
    """In hash order, so that a smaller sample is the head of a larger one. 0 takes all."""

    def place(review: Example) -> tuple[int, tuple[str, ...]]:
        return stable_number("pool", review.plan.id), review.sentences

    return heapq.nsmallest(most, reviews, place) if most else sorted(reviews, key=place)


def choose_for_labelling(reviews: Iterable[Example], most: int) -> list[Example]:
    """Distinct reviews in hash order: `most` of them, or half of a corpus that is too small for that."""

    def place(review: Example) -> tuple[bool, int]:
        return len(review.sentences) < _SENTENCES_WORTH_LABELLING, stable_number("labelled", review.plan.id)

    candidates = heapq.nsmallest(2 * most, reviews, place)
    by_text = {identity(review.text): review for review in candidates}
    chosen = list({review.plan.id: review for review in by_text.values()}.values())[: len(candidates) // 2]
    return sorted(chosen, key=lambda review: place(review)[1])


def without(reviews: Iterable[Example], labelled: Sequence[Example]) -> Iterator[Example]:
    """Leave out the labelled reviews, also where they stand under another id."""
    ids, texts = {review.plan.id for review in labelled}, {identity(review.text) for review in labelled}
    return (review for review in reviews if review.plan.id not in ids and identity(review.text) not in texts)


class Regulars:
    """The users and the items that have enough reviews."""

    def __init__(self, reviews: Iterable[Example], min_reviews: int) -> None:
        users: Counter[str | None] = Counter()
        items: Counter[str | None] = Counter()
        for review in reviews:
            users[review.plan.user] += 1
            items[review.plan.item] += 1
        self.users, self.items = (
            {name for name, count in counts.items() if name is not None and count >= min_reviews}
            for counts in (users, items)
        )

    def wrote(self, plan: Plan) -> bool:
        return plan.user in self.users and plan.item in self.items

    def merge_the_rest(self, reviews: Iterable[Example]) -> list[Example]:
        return [
            review if self.wrote(review.plan) else Example(self._merged(review.plan), review.sentences)
            for review in reviews
        ]

    def _merged(self, plan: Plan) -> Plan:
        user, item = (
            plan.user if plan.user in self.users else None,
            plan.item if plan.item in self.items else None,
        )
        return replace(plan, user=user, item=item)
