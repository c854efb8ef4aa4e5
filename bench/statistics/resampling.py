"""How far a score moves when its examples are drawn again. Every score of one size meets the same draws."""

from collections.abc import Callable
from functools import lru_cache
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from bench.metric import Score

Floats = NDArray[np.float64]

DRAWS = 2000
SUBSAMPLES = 40
FEWEST_EXAMPLES = 10  # below this, a bootstrap calls equal systems different far too often

_CELLS_AT_ONCE = 1 << 22
_CELLS_IN_CACHE = 1 << 16


def deviations(score: Score) -> Floats | None:
    """[DRAWS]: each resample's value less the score's own. None if the score cannot be resampled."""
    if score.subsamples:
        mixing = np.random.default_rng(0).standard_normal((DRAWS, len(score.subsamples)))
        mixed: Floats = (
            mixing @ score.subsamples / np.sqrt(len(score.subsamples) - 3)
        )  # the variance of Student's t
        return mixed
    if len(score.counts) < FEWEST_EXAMPLES or len(set(map(len, score.counts))) > 1:
        return None
    counts = np.fromiter(chain.from_iterable(score.counts), float).reshape(len(score.counts), -1)
    size, form = len(counts), _FORMS.get(score.form or {1: "mean", 2: "ratio"}.get(counts.shape[1], ""))
    if form is None or not np.isclose(form(counts.sum(0, keepdims=True), size)[0], score.value):
        return None
    if form is _FORMS["ratio"] and np.count_nonzero(counts[:, 1]) < FEWEST_EXAMPLES:
        return None
    step, narrow = max(1, _CELLS_AT_ONCE // size), counts.astype(np.float32)  # half the memory to read
    sums = [_weights(size, start, min(step, DRAWS - start)) @ narrow for start in range(0, DRAWS, step)]
    # A bootstrap runs narrow on few examples; this widens it about as Student's t would.
    return (form(np.concatenate(sums, dtype=float), size) - score.value) * (1 + 1.75 / size)


def subsample_deviations(measure: Callable[[list[int]], float], size: int) -> list[float]:
    """The delete-d jackknife, for measures of a whole set. A bootstrap's copies would count as repeats."""
    if size < FEWEST_EXAMPLES:
        return []
    left_out = size // 5
    random = np.random.default_rng(0)
    values = np.array(
        [measure(sorted(random.permutation(size)[left_out:].tolist())) for _ in range(SUBSAMPLES)]
    )
    return [float(part) for part in (values - values.mean()) * np.sqrt((size - left_out) / left_out)]


@lru_cache(2)
def _weights(size: int, first: int, draws: int) -> NDArray[np.float32]:
    """[draws, size]: how often each resample holds each example."""
    random, weights = np.random.default_rng(first), np.empty((draws, size), np.float32)
    for rows in np.array_split(weights, max(1, weights.size // _CELLS_IN_CACHE)):
        drawn = random.integers(size, size=rows.shape) + size * np.arange(len(rows))[:, None]
        rows[:] = np.bincount(drawn.ravel(), minlength=rows.size).reshape(rows.shape)
    return weights


def precisions(ngrams: Floats) -> Floats:
    """From matches and totals by order. The kth order without a match is credited with 1 / 2^k."""
    matches, totals = np.split(ngrams, 2, 1)
    credited = np.where(matches > 0, matches, 0.5 ** (matches == 0).cumsum(1))
    return np.where(totals > 0, credited / totals.clip(min=1), 0.0)


def _bleu(sums: Floats, _size: int) -> Floats:
    orders = precisions(sums[:, 2:])
    brevity = np.exp(1 - sums[:, 1] / sums[:, 0].clip(min=1)).clip(max=1)
    values: Floats = 100 * brevity * orders.prod(1) ** (1 / orders.shape[1]) * (sums[:, 2] > 0)
    return values


# From the column sums of the counts [draws, columns] and the number of examples, to values.
_FORMS: dict[str, Callable[[Floats, int], Floats]] = {
    "mean": lambda sums, size: sums[:, 0] / size,
    "ratio": lambda sums, _: sums[:, 0] / sums[:, 1].clip(min=1e-12),
    "bleu": _bleu,
    "precision": lambda sums, _: 100 * precisions(sums)[:, -1],
}
