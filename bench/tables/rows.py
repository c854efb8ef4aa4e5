"""Gathers a group's records into rows: one for each system, set of settings and model."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from bench.config import differences, flatten
from bench.hashing import digest
from bench.metric import Score
from bench.records import Record, Scores
from bench.tables.groups import Group
from bench.tables.papers import Paper

REFERENCES = "References"


@dataclass
class Measured:
    system: str
    model: str
    variant: str
    """How the settings differ from the preset's; empty when they do not."""
    uses_plan: bool | None
    remarks: list[str] = field(default_factory=list)
    seeds: dict[int, Scores] = field(default_factory=dict)
    folders: dict[int, Path] = field(default_factory=dict)

    @property
    def key(self) -> str:
        """As the papers' files name rows."""
        return f"{self.system} {self.model}".strip()

    def title(self, paper: Paper) -> str:
        remarks = "; ".join(filter(None, [*self.remarks, self.variant]))
        return paper.row_title(self.system, self.model) + (f" ({remarks})" if remarks else "")

    def scores(self) -> dict[str, list[Score]]:
        """By metric. One that some seed lacks is left out, so every cell has the same seeds."""
        seeds = [self.seeds[seed] for seed in sorted(self.seeds)]
        complete = [name for name in (seeds or [{}])[0] if all(name in scores for scores in seeds)]
        return {name: [scores[name] for scores in seeds] for name in complete}


def comparable(rows: Sequence[Measured], metrics: Sequence[str]) -> list[dict[str, list[Score]]]:
    """Each row's scores, without any that were measured in another way than most of their column."""
    scores = [{name: own[name] for name in metrics if name in own} for own in map(Measured.scores, rows)]
    for name in metrics:
        definitions = Counter(score.definition for own in scores for score in own.get(name, ()))
        for own in scores:
            if name in own and {score.definition for score in own[name]} != {
                max(definitions, key=definitions.__getitem__)
            }:
                del own[name]
    return scores


def choose_anchor(
    rows: Sequence[Measured], measured: Sequence[object], paper: Paper, usual: str, asked: str | None
) -> int | None:
    """The place of the row that the others are tested against, among those for which `measured` is true."""
    candidates = [row for row, scores in zip(rows, measured, strict=True) if scores]
    if len(candidates) < 2:
        return None
    anchor = find_row(asked or usual, candidates, paper) or (None if asked else candidates[0])
    return rows.index(anchor) if anchor else None


def find_row(name: str, rows: Sequence[Measured], paper: Paper) -> Measured | None:
    """By its title in a table, by `system model`, or by the system alone, which means its final model."""

    def names(row: Measured) -> list[str]:
        plain = [] if row.variant else [row.key, row.system, paper.row_title(row.system, row.model)]
        return [row.title(paper), *plain]

    for alike in (str, lambda text: re.sub(r"[ :-]", " ", text.casefold())):
        if found := [row for row in rows if alike(name) in map(alike, names(row))]:
            return found[-1]
    return None


def measured_rows(group: Group | None, source: Literal["models", "classifiers"]) -> Iterator[Measured]:
    by_system: dict[str, dict[str, dict[Path, Record]]] = {}
    for path, record in reversed(group.records.items()) if group else ():
        by_system.setdefault(record.system, {}).setdefault(digest(record.settings), {})[path] = record
    for system, by_settings in sorted(by_system.items()):
        labelled: dict[str, Record] = {}
        for records in by_settings.values():
            newest = next(iter(records.values()))
            variant = _describe(newest.overrides)
            if variant in labelled:  # the preset, or the user's own file, changed between the two runs
                changed = differences(newest.settings, labelled[variant].settings)
                variant = (
                    _describe(newest.overrides | changed)
                    if changed
                    else f"older {digest(newest.settings)[:6]}"
                )
            labelled[variant] = newest
            for model in getattr(newest, source):
                yield _gather(
                    Measured(system, model, variant, newest.uses_plan, newest.remarks), records, source
                )


def reference_row(group: Group) -> Measured:
    scores = {name: score for record in group.records.values() for name, score in record.references.items()}
    return Measured(REFERENCES, "", "", None, seeds={0: scores})


def _gather(row: Measured, newest_first: dict[Path, Record], source: str) -> Measured:
    """The newest record of each seed counts. An older scoring of the same outputs fills its gaps."""
    outputs: dict[int, str] = {}
    for path, record in newest_first.items():
        scores = getattr(record, source).get(row.model)
        if scores is not None and outputs.setdefault(record.seed, record.outputs_key) == record.outputs_key:
            row.seeds[record.seed] = scores | row.seeds.get(record.seed, {})
            row.folders.setdefault(record.seed, path)
    return row


def _describe(settings: dict[str, object]) -> str:
    return ", ".join(f"{key}={value}" for key, value in sorted(flatten(settings).items()))
