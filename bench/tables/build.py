"""From records to the tables of one number."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from bench.errors import UserError
from bench.human.study import Study, read_studies
from bench.records import Record
from bench.tables.groups import Block, Choice, choose_blocks
from bench.tables.human import fill_human
from bench.tables.papers import AnySpec, HumanSpec, Paper, SamplesSpec, ScoresSpec, StatisticsSpec, find
from bench.tables.samples import fill_samples
from bench.tables.scores import fill_scores
from bench.tables.statistics import fill_statistics
from bench.tables.table import Table


def select(
    kind: Literal["table", "figure"],
    number: int,
    paper: str | None,
    records: Mapping[Path, Record],
    choice: Choice,
) -> list[tuple[Paper, AnySpec, list[Block]]]:
    found = find(kind, number, paper)
    blocks = choose_blocks([paper for paper, _ in found], records, choice)
    return [(paper, spec, own) for (paper, spec), own in zip(found, blocks, strict=True) if own]


def build_tables(
    number: int, paper_name: str | None, records: Mapping[Path, Record], choice: Choice, results: Path
) -> list[Table]:
    """A table's second part is shown only once something in it is measured."""
    tables, studies = [], read_studies(results)
    for paper, spec, blocks in select("table", number, paper_name, records, choice):
        tables.append(_build(number, paper, spec, blocks, studies))
        if second := paper.second_parts.get(number):
            table = _build(number, paper, second, blocks, studies)
            tables += [table] * any(row["measured"] for row in table.rows)
    if choice.against and not any(row.get("anchor") for table in tables for row in table.rows):
        raise UserError(
            f"--against {choice.against}: no dataset has that row measured, and another beside it."
        )
    return tables


def _build(number: int, paper: Paper, spec: AnySpec, blocks: list[Block], studies: list[Study]) -> Table:
    table = Table(f"{paper.title}, Table {number}. {spec.caption}")
    table.notes = [note for block in blocks for note in block.notes]
    if isinstance(spec, ScoresSpec):
        fill_scores(table, paper, spec, blocks)
    elif isinstance(spec, HumanSpec):
        fill_human(table, paper, spec, blocks, studies)
    elif isinstance(spec, StatisticsSpec):
        fill_statistics(table, paper, spec, blocks)
    elif isinstance(spec, SamplesSpec):
        fill_samples(table, paper, spec, blocks)
    table.notes += spec.notes
    if any(row["published"] for row in table.rows):
        table.notes += [
            f"Published numbers are the {paper.title} paper's, on its own data and labels.",
            *spec.published_notes,
        ]
    table.commands = list(dict.fromkeys(table.commands))
    return table
