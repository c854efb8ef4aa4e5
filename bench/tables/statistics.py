"""Tables of what the datasets hold."""

from bench.tables.groups import Block
from bench.tables.papers import Paper, StatisticsSpec
from bench.tables.table import Cell, Number, Table


def fill_statistics(table: Table, paper: Paper, spec: StatisticsSpec, blocks: list[Block]) -> None:
    table.header = ["Dataset", "Count", "Measured", "Published"]
    for block in blocks:
        measured = block.group.data.statistics.get(spec.part, {}) if block.group else {}
        published = spec.published.get(block.dataset, {})
        lines: list[list[Cell]] = [
            [
                block.title,
                name,
                *(Number(side[name], 0) if name in side else "" for side in (measured, published)),
            ]
            for name in measured | published
        ]
        table.blocks.append((str(block.group or ""), lines))
        table.rows.append(block.row(paper, spec.part) | {"measured": measured, "published": published})
        if not block.group:
            table.commands.append(block.command("template"))
