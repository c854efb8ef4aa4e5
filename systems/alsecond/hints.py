"""Which phrases are hinted at which step (the paper's section 3.4).

Pair j has two hint columns: 2j for its aspect, and 2j + 1 for its opinion.
"""

from collections.abc import Sequence

from bench import Step
from bench.phrases import mentions

Unit = tuple[dict[str, int], dict[str, int]]  # its distinct aspects and opinions, each with a column

NO_HINT = -1


def hinted_rows(ends: Sequence[tuple[int, int]]) -> list[range]:
    """In training: each column's rows of M, from the phrases' last tokens. Row t predicts token t + 1."""
    boundaries, rows = {0}, []
    for pair in ends:
        rows += [range(max(start for start in boundaries if start <= end), end) for end in pair]
        boundaries |= set(pair)
    return rows


def hint_units(steps: Sequence[Step]) -> list[Unit]:
    """A pair joins a unit whose only aspect is its own; failing that, one whose only opinion is."""
    units: list[Unit] = []
    for pair, step in enumerate(steps):
        phrases = step.aspect.lower(), step.opinion.lower()
        sharing = [unit for side in (0, 1) for unit in units if list(unit[side]) == [phrases[side]]]
        if not sharing:
            units.append(({}, {}))
        for side, columns in enumerate((sharing or units[-1:])[0]):
            columns.setdefault(phrases[side], 2 * pair + side)
    return units


def next_hints(units: Sequence[Unit], text: str) -> list[int]:
    """In decoding: the first aspect and the first opinion that the first unfinished unit still lacks."""
    for unit in units:
        columns = [
            next((c for phrase, c in side.items() if not mentions(text, phrase)), NO_HINT) for side in unit
        ]
        if columns != [NO_HINT, NO_HINT]:
            return columns
    return [NO_HINT, NO_HINT]
