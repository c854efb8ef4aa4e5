"""People's ratings as scores, and how far the people agree."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations
from statistics import fmean

from bench.human.study import CONTROL, QUALITY, Study, titles
from bench.metric import Score
from bench.records import Scores

PREFIX = "human-"

_OVERALL = "overall"


def human_scores(studies: Sequence[Study]) -> dict[str, Scores]:
    """By system. Each text or sentence counts once, with the mean of its raters.

    Counts are by plan, the same plans for every system, so that the paired tests apply.
    """
    votes: dict[tuple[str, str], dict[tuple[str, str], list[int]]] = defaultdict(lambda: defaultdict(list))
    for study in studies:
        rows = titles(study, studies)
        for code, own in (pair for ratings in study.raters.values() for pair in ratings.items()):
            item, sentence = study.items[code.partition("-")[0]], code.partition("-")[2]
            for criterion, value in own.items():
                votes[rows[item.system], criterion][item.plan, sentence].append(value)
    means = {key: {unit: fmean(values) for unit, values in units.items()} for key, units in votes.items()}
    for system in {system for system, _ in means}:
        parts = [means.get((system, criterion), {}) for criterion in QUALITY]
        if whole := [unit for unit in parts[0] if all(unit in part for part in parts)]:
            means[system, _OVERALL] = {unit: fmean(part[unit] for part in parts) for unit in whole}
    plans = sorted({plan for units in means.values() for plan, _ in units})
    scores: dict[str, Scores] = defaultdict(dict)
    for (system, criterion), units in sorted(means.items()):
        counts = {plan: [0.0, 0.0] for plan in plans}
        for (plan, _), mean in units.items():
            counts[plan] = [counts[plan][0] + mean, counts[plan][1] + 1]
        scores[system][PREFIX + criterion] = Score(fmean(units.values()), criterion, list(counts.values()))
    return dict(scores)


def agreement(studies: Sequence[Study]) -> dict[str, float]:
    """By criterion: Cohen's kappa of each two raters, averaged by how many rows they share."""
    kappas = {}
    for criterion in QUALITY + CONTROL:
        found = []
        for first, second in (pair for study in studies for pair in combinations(study.raters.values(), 2)):
            shared = [
                code for code in first if criterion in first[code] and criterion in second.get(code, {})
            ]
            if (
                value := kappa([(first[code][criterion], second[code][criterion]) for code in shared])
            ) is not None:
                found.append((value, len(shared)))
        if found:
            kappas[PREFIX + criterion] = fmean(*zip(*found, strict=True))
    return kappas


def kappa(pairs: Sequence[tuple[int, int]]) -> float | None:
    """None where it is undefined: with nothing shared, or when both always gave one and the same answer."""
    first, second = (Counter(pair[side] for pair in pairs) for side in (0, 1))
    chance, size = sum(first[answer] * second[answer] for answer in first), len(pairs)
    return (size * sum(a == b for a, b in pairs) - chance) / (size**2 - chance) if chance < size**2 else None
