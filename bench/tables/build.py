"""From records to the tables of one number."""

from collections.abc import Mapping
from pathlib import Path

from bench.records import Record
from bench.tables.groups import Choice, choose_blocks
from bench.tables.papers import ScoresSpec, StatisticsSpec, find
from bench.tables.samples import fill_samples
from bench.tables.scores import fill_scores
from bench.tables.statistics import fill_statistics
from bench.tables.table import Table


def build_tables(
    number: int, paper_name: str | None, records: Mapping[Path, Record], choice: Choice
) -> list[Table]:
    tables = []
    for paper, spec in find("table", number, paper_name):
        blocks = choose_blocks(paper, records, choice)
        table = Table(f"{paper.title}, Table {number}. {spec.caption}")
        table.notes = [note for block in blocks for note in block.notes]
        if isinstance(spec, ScoresSpec):
            fill_scores(table, paper, spec, blocks)
        elif isinstance(spec, StatisticsSpec):
            fill_statistics(table, paper, spec, blocks)
        else:
            fill_samples(table, paper, spec, blocks)
        table.notes += spec.notes
        if any(row["published"] for row in table.rows):
            table.notes += [
                f"Published numbers are the {paper.title} paper's, on its own data and labels.",
                *spec.published_notes,
            ]
        table.commands = list(dict.fromkeys(table.commands))
        tables.append(table)
    return tables
