"""A system's score over its seeds, and the difference between two systems."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench.metric import Score
from bench.statistics.resampling import DRAWS, Floats, deviations

LEVEL = 0.05


@dataclass(frozen=True)
class Estimate:
    values: Floats
    """[seeds]"""
    deviations: Floats
    """[seeds, draws]"""

    @classmethod
    def of(cls, scores: Sequence[Score]) -> "Estimate | None":
        drawn = [found for score in scores if (found := deviations(score)) is not None]
        return (
            cls(np.array([s.value for s in scores]), np.stack(drawn)) if len(drawn) == len(scores) else None
        )

    @property
    def interval(self) -> tuple[float, float]:
        return _interval(float(self.values.mean()), _with_seeds(self.deviations.mean(0), [self]))


@dataclass(frozen=True)
class Difference:
    value: float
    interval: tuple[float, float]
    p: float
    """Two-sided."""
    sacrebleu_p: float
    """By sacreBLEU's formula, which is nearly one-sided, and so about half as large."""


def difference(first: Estimate, second: Estimate) -> Difference:
    """Examples are paired. Seeds are not: seed 0 of one system has nothing to do with seed 0 of another."""
    value = float(first.values.mean() - second.values.mean())
    drawn = _with_seeds(first.deviations.mean(0) - second.deviations.mean(0), [first, second])
    sizes = abs(value + drawn)
    p, theirs = (
        (1 + int(beyond.sum())) / (1 + DRAWS)
        for beyond in (abs(drawn - drawn.mean()) >= abs(value) - 1e-12, sizes - sizes.mean() >= abs(value))
    )
    return Difference(value, _interval(value, drawn), p, theirs)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false finding among them stays within the level."""
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return [float(p) for p in adjusted[np.argsort(order)]]


def _with_seeds(from_examples: Floats, systems: Sequence[Estimate]) -> Floats:
    """Each system's seeds are redrawn too: from Student's t, since so few cannot show their own tails."""
    random, drawn = np.random.default_rng(0), from_examples
    for system in systems:
        if (seeds := len(system.values)) > 1:
            # Some of the spread between seeds is the luck of the examples, which is already counted.
            own = system.values.var(ddof=1) - system.deviations.var(0, ddof=1).mean()
            drawn = drawn + np.sqrt(max(own, 0) / seeds) * random.standard_t(seeds - 1, DRAWS)
    return drawn


def _interval(value: float, drawn: Floats) -> tuple[float, float]:
    low, high = value + np.quantile(drawn, [LEVEL / 2, 1 - LEVEL / 2])
    return float(low), float(high)
