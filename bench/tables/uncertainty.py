"""Adds intervals, spreads and paired tests to a dataset's rows."""

from collections.abc import Mapping, Sequence
from statistics import stdev
from typing import Any

from bench.metric import Score

ANCHOR = " †"

Seeds = Mapping[str, Sequence[Score]]  # by metric, a score for each seed


def add_uncertainty(rows: Sequence[dict[str, Any]], scores: Sequence[Seeds], anchor: int | None) -> None:
    """Each row gains `interval`, `spread` and `p`, by metric, and `anchor`. `p` is against the anchor."""
    for place, row in enumerate(rows):
        row |= {"interval": {}, "spread": {}, "p": {}, "anchor": place == anchor}
    if not any(scores):
        return
    from bench.statistics.estimates import Estimate, difference, holm

    for metric in dict.fromkeys(name for own in scores for name in own):
        estimates = {}
        for place, own in enumerate(scores):
            if len(own.get(metric, ())) > 1:
                rows[place]["spread"][metric] = stdev(score.value for score in own[metric])
            if metric in own and (estimate := Estimate.of(own[metric])):
                estimates[place] = estimate
                rows[place]["interval"][metric] = list(estimate.interval)
        if anchor in estimates and anchor is not None:
            base = estimates.pop(anchor)
            tests = holm([difference(estimate, base).p for estimate in estimates.values()])
            for place, p in zip(estimates, tests, strict=True):
                rows[place]["p"][metric] = p


def uncertainty_notes(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    notes = {
        "interval": "± is half a 95% interval over the test examples, for one seed.",
        "spread": "Brackets hold the standard deviation over seeds.",
        "p": f"* differs from the row marked{ANCHOR} at p < 0.05, by a paired test over examples and seeds, "
        "with Holm's correction down each column.",
    }
    return [note for key, note in notes.items() if any(row[key] for row in rows)]
