"""Keeps held-out texts out of whatever learns. Two texts are the same if their letters and digits are."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from bench.config import Config
from bench.dataset import Splits
from bench.examples import Example
from bench.settings import Settings
from bench.text import identity


class Overlap(Config):
    remove: bool
    benchmarks: list[str]
    """The sentence task's shared models avoid the held-out texts of all these, and so serve them all."""

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls.parse(settings.section("overlap"), "overlap")


@dataclass(frozen=True)
class Screened:
    examples: list[Example]
    """What is learnt from."""
    overlap: int
    """How many were also held out, whether or not they were removed."""


def screen(examples: Sequence[Example], held_out: Iterable[Example], remove: bool = True) -> Screened:
    forbidden = {identity(example.text) for example in held_out}
    clean = [example for example in examples if identity(example.text) not in forbidden]
    return Screened(clean if remove else list(examples), len(examples) - len(clean))


def without_overlap(splits: Splits) -> tuple[Splits, dict[str, int]]:
    """The test split stays whole. Validation gives way to it, and training and the pool to both."""
    held_out = [*splits.test, *splits.validation]
    screened = {
        "validation": screen(splits.validation, splits.test),
        "train": screen(splits.train, held_out),
        "pool": screen(splits.pool, held_out),
    }
    validation, train = (_first_copies(screened[name].examples) for name in ("validation", "train"))
    repeats = sum(len(screened[name].examples) for name in ("validation", "train")) - len(validation + train)
    dropped = splits.dropped | ({"repeated within a split": repeats} if repeats else {})
    cleaned = replace(
        splits, train=train, validation=validation, pool=screened["pool"].examples, dropped=dropped
    )
    return cleaned, {name: part.overlap for name, part in screened.items()}


def _first_copies(examples: Sequence[Example]) -> list[Example]:
    first: dict[str, Example] = {}
    for example in examples:
        first.setdefault(identity(example.text), example)
    return list(first.values())
