"""Grid tagging (Wu et al., 2020): a tag for each pair of words i <= j."""

from collections import Counter
from collections.abc import Iterator, Sequence, Set
from itertools import groupby, product

import numpy as np
from numpy.typing import NDArray

from bench import SENTIMENTS, Example
from bench.examples import Place

Grid = NDArray[np.int64]

NONE, ASPECT, OPINION, FIRST_LINK = range(4)  # a link's tag is FIRST_LINK plus its sentiment
TAGS = FIRST_LINK + len(SENTIMENTS)
IGNORED = -1


def tag(example: Example) -> Grid:
    size = len(example.text.split())
    grid = np.full((size, size), NONE)
    for place in example.places:
        grid[np.ix_(place.aspect, place.aspect)] = ASPECT
        grid[np.ix_(place.opinion, place.opinion)] = OPINION
    for step, place in zip(example.plan.steps, example.places, strict=True):
        for cell in _cells(place):
            grid[cell] = FIRST_LINK + SENTIMENTS.index(step.sentiment)
    grid[np.tril_indices(size, -1)] = IGNORED
    return grid


def triples(grid: Grid) -> list[tuple[Place, str]]:
    places = (Place(*spans) for spans in product(runs(grid, ASPECT), runs(grid, OPINION)))
    return [(place, found) for place in places if (found := sentiment(grid, place))]


def linked_opinions(grid: Grid, aspect: range) -> list[range]:
    return [opinion for opinion in runs(grid, OPINION) if sentiment(grid, Place(aspect, opinion))]


def sentiment(grid: Grid, place: Place) -> str | None:
    """The commonest among the cells that link two phrases; None if no cell does."""
    votes = Counter(int(grid[cell]) - FIRST_LINK for cell in _cells(place) if grid[cell] >= FIRST_LINK)
    return SENTIMENTS[max(sorted(votes), key=votes.__getitem__)] if votes else None


def runs(grid: Grid, kind: int) -> Iterator[range]:
    for is_kind, group in groupby(range(len(grid)), lambda word: grid[word, word] == kind):
        if is_kind and (words := list(group)):
            yield range(words[0], words[-1] + 1)


def f1(found: Sequence[Set[object]], true: Sequence[Set[object]]) -> float:
    """Over all the sentences' items together."""
    hits = sum(len(ours & theirs) for ours, theirs in zip(found, true, strict=True))
    return 2 * hits / max(1, sum(map(len, found)) + sum(map(len, true)))


def _cells(place: Place) -> Iterator[tuple[int, int]]:
    return ((min(pair), max(pair)) for pair in product(place.aspect, place.opinion))
