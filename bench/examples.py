"""What systems are asked for, and what they write."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Task = Literal["review", "sentence"]
Split = Literal["train", "validation", "test"]

TASKS: tuple[Task, ...] = ("review", "sentence")
SPLITS: tuple[Split, ...] = ("train", "validation", "test")
SENTIMENTS = ("positive", "neutral", "negative")
RATINGS = range(1, 6)


@dataclass(frozen=True, slots=True)
class Step:
    """One thing to say: a sentence of a review, or one aspect phrase of a sentence with its opinion."""

    aspect: str
    sentiment: str
    opinion: str = ""


@dataclass(frozen=True, slots=True)
class Place:
    """Where a step's phrases stand among `text.split()`. An empty range is a phrase that is not there."""

    aspect: range
    opinion: range = range(0)


@dataclass(frozen=True, slots=True)
class Plan:
    """A system's whole input. `None` is the one id that rare and missing users and items share."""

    id: str
    steps: tuple[Step, ...] = ()
    user: str | None = None
    item: str | None = None
    rating: int | None = None
    opening: str = ""
    """The reference's first words. Only a system that asks for them gets any: see `System.opening_words`."""


@dataclass(frozen=True, slots=True)
class Example:
    """A plan and the text that a person wrote. In the unlabelled pool the plan has no steps."""

    plan: Plan
    sentences: tuple[str, ...]
    places: tuple[Place, ...] = ()
    """In the sentence task, one for each step if the corpus marks them."""

    @property
    def text(self) -> str:
        return " ".join(self.sentences)


@dataclass(frozen=True, slots=True)
class Output:
    """A generated text. Without `sentences`, metrics that need them split the text."""

    text: str
    sentences: tuple[str, ...] | None = None

    @classmethod
    def from_sentences(cls, sentences: Iterable[str]) -> "Output":
        parts = tuple(sentences)
        return cls(" ".join(parts), parts)


def labelled_sentences(reviews: Iterable[Example]) -> tuple[list[str], list[Step]]:
    """Every sentence of labelled reviews, and the step that each answers to."""
    pairs = [pair for review in reviews for pair in zip(review.sentences, review.plan.steps, strict=True)]
    return [sentence for sentence, _ in pairs], [step for _, step in pairs]
