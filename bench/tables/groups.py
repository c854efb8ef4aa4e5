"""Decides which records may share a table: those of one preset, protocol, data and judge."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from bench.errors import UserError
from bench.hashing import digest
from bench.prepared import DataSummary
from bench.records import Record, is_reference
from bench.settings import DEFAULT_PRESET, DEFAULT_PROTOCOL
from bench.tables.papers import Paper

_NEVER = (False, datetime.min.replace(tzinfo=UTC))


@dataclass(frozen=True)
class Choice:
    dataset: str | None = None
    preset: str | None = None
    protocol: str | None = None
    group: str | None = None
    against: str | None = None
    """The row that the others are tested against."""
    metrics: Sequence[str] = ()
    """Columns to add to the paper's."""


@dataclass(frozen=True)
class Group:
    preset: str
    protocol: str
    data: DataSummary
    judge: str | None
    outside_data: str | None
    records: dict[Path, Record]
    """Oldest first."""

    @property
    def id(self) -> str:
        conditions = [self.preset, self.protocol, self.data.fingerprint, self.judge]
        return digest([*conditions, *filter(None, [self.outside_data])])[:6]

    @property
    def judge_findings(self) -> str:
        findings = {name: value for r in self.records.values() for name, value in r.judge_findings.items()}
        return (
            f" ({'; '.join(f'{name}: {round(value, 3):g}' for name, value in findings.items())})"
            if findings
            else ""
        )

    def __str__(self) -> str:
        judge = f", judge {self.judge}" if self.judge else ""
        outside = f", also learning from {self.outside_data}" if self.outside_data else ""
        return f"{self.preset} preset, {self.protocol} protocol, {self.data.provenance}{outside}{judge}"


@dataclass(frozen=True)
class Block:
    """One dataset's part of a table."""

    dataset: str
    group: Group | None
    others: list[Group]
    choice: Choice

    @property
    def title(self) -> str:
        return self.group.data.title if self.group else self.dataset

    @property
    def notes(self) -> list[str]:
        shown = [f"{self.dataset}: {self.group}{self.group.judge_findings}."] if self.group else []
        records = self.group.records if self.group else {}
        if shipped := sorted({record.system for path, record in records.items() if is_reference(path)}):
            shown.append(f"{self.dataset}: from bench's reference records: {', '.join(shipped)}.")
        return shown + [f"{self.dataset} also has --group {other.id}: {other}." for other in self.others]

    def row(self, paper: Paper, system: str) -> dict[str, Any]:
        """What every JSON row has."""
        group = self.group
        conditions = group and {
            "preset": group.preset,
            "protocol": group.protocol,
            "judge": group.judge,
            **group.data.model_dump(include={"fingerprint", "labelled_by", "synthetic"}),
        }
        names = {"paper": paper.name, "dataset": self.dataset, "system": system}
        return {**names, "measured": {}, "published": {}, **(conditions or {})}

    def command(self, system: str) -> str:
        """What fills a system's row."""
        source = self.group or self.choice
        words = ["bench", "run", "--system", system, "--dataset", self.dataset]
        words += (
            ["--task", "sentence"]
            if self.group and self.group.data.synthetic and self.group.data.task == "sentence"
            else []
        )
        words += ["--preset", source.preset] if source.preset not in (None, DEFAULT_PRESET) else []
        words += ["--protocol", source.protocol] if source.protocol not in (None, DEFAULT_PROTOCOL) else []
        return shlex.join(map(str, words))


def choose_blocks(
    papers: Sequence[Paper], records: Mapping[Path, Record], choice: Choice
) -> list[list[Block]]:
    """For each paper, the blocks that were asked for; there may be none."""
    offered = [_blocks(paper, records, choice) for paper in papers]
    chosen = [[block for block in own if choice.dataset in (None, block.dataset)] for own in offered]
    if not any(chosen):
        names = dict.fromkeys(block.dataset for own in offered for block in own)
        raise UserError(
            f"There are no records for the dataset {choice.dataset!r}. There are: {', '.join(names)}."
        )
    if choice.group and choice.group not in {
        block.group.id for own in chosen for block in own if block.group
    }:
        raise UserError(f"There is no group {choice.group!r}. The notes under the table list the groups.")
    return chosen


def _blocks(paper: Paper, records: Mapping[Path, Record], choice: Choice) -> list[Block]:
    """The paper's datasets and any others with records; those with nothing measured come last."""
    usable = {path: r for path, r in records.items() if r.split == "test" and r.data.task == paper.task}
    blocks = []
    for name in dict.fromkeys([*paper.datasets, *sorted(record.data.name for record in usable.values())]):
        groups = _groups({path: record for path, record in usable.items() if record.data.name == name})
        shown = _pick(groups, choice)
        blocks.append(Block(name, shown, [group for group in groups if group is not shown], choice))
    return sorted(blocks, key=lambda block: block.group is None)


def _groups(records: Mapping[Path, Record]) -> list[Group]:
    """Newest last. A record with no judge belongs with those of any judge, and likewise for outside data."""
    by_conditions: dict[tuple[str, str, str], dict[Path, Record]] = {}
    for path, record in records.items():
        by_conditions.setdefault((record.preset, record.protocol, record.data.fingerprint), {})[path] = record
    groups = []
    for (preset, protocol, _), alike in by_conditions.items():
        judges: list[str | None] = [record.judge for record in alike.values() if record.judge]
        for judge in dict.fromkeys(judges or [None]):
            judged = {path: record for path, record in alike.items() if record.judge in (judge, None)}
            corpora: list[str | None] = [r.outside_data for r in judged.values() if r.outside_data]
            for corpus in dict.fromkeys(corpora or [None]):
                members = _own_first({p: r for p, r in judged.items() if r.outside_data in (corpus, None)})
                groups.append(
                    Group(preset, protocol, list(members.values())[-1].data, judge, corpus, members)
                )
    return sorted(groups, key=_recency)


def _own_first(records: Mapping[Path, Record]) -> dict[Path, Record]:
    """A user's own run of a system takes the place of all its reference seeds, so no row blends the two."""
    own = {r.system for path, r in records.items() if not (is_reference(path) or r.overrides)}
    return {path: r for path, r in records.items() if not (is_reference(path) and r.system in own)}


def _recency(group: Group) -> list[tuple[bool, datetime]]:
    """By the newest record with its judge, then with its outside data. A user's own come first."""
    records = [(not is_reference(path), record) for path, record in group.records.items()]
    return [
        max(
            ((own, r.created) for own, r in records if getattr(r, field) == getattr(group, field)),
            default=_NEVER,
        )
        for field in ("judge", "outside_data")
    ]


def _pick(groups: list[Group], choice: Choice) -> Group | None:
    def preference(group: Group) -> tuple[bool, ...]:
        usual = group.protocol == DEFAULT_PROTOCOL, group.preset == DEFAULT_PRESET, group.preset != "smoke"
        return group.id == choice.group, *usual

    allowed = [
        g for g in groups if choice.preset in (None, g.preset) and choice.protocol in (None, g.protocol)
    ]
    return max(reversed(allowed), key=preference, default=None)
