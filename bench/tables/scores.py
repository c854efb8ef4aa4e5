"""Tables of systems against metrics."""

import math
from collections.abc import Iterator
from typing import Any

from bench.tables.groups import Block
from bench.tables.papers import Paper, ScoresSpec
from bench.tables.rows import Measured, measured_rows, reference_scores
from bench.tables.table import Cell, Number, Table, metric_number, metric_title

REFERENCES = "References"


def fill_scores(table: Table, paper: Paper, spec: ScoresSpec, blocks: list[Block]) -> None:
    by_block = [list(score_rows(paper, spec, block)) for block in blocks]
    rows = [row for block_rows in by_block for row in block_rows]
    columns = [
        (metric, side)
        for metric in dict.fromkeys(
            name for block in blocks for name in _for_protocol(paper, spec, block).metrics
        )
        for side in ("measured", "published")
        if side == "measured" or any(metric in row["published"] for row in rows)
    ]
    shows_plan = spec.source == "models" and paper.task == "review"
    titles = [metric_title(metric) if side == "measured" else "published" for metric, side in columns]
    table.header = ["Dataset", "System", *["Plan"] * shows_plan, "Seeds", *titles]
    for block, block_rows in zip(blocks, by_block, strict=True):
        lines: list[list[Cell]] = []
        for row in block_rows:
            plan = {True: "yes", False: "no", None: ""}[row["uses_plan"]]
            seeds = Number(len(row["seeds"]), 0) if row["seeds"] else ""
            numbers = [metric_number(metric, row[side].get(metric)) for metric, side in columns]
            lines.append([block.title, row["system"], *[plan] * shows_plan, seeds, *numbers])
        table.blocks.append((str(block.group or ""), lines))
    table.rows = rows
    table.commands = [row["command"] for row in rows if row["command"]]
    if shows_plan:
        table.notes.append(
            "Plan: whether the system reads each sentence's aspect and sentiment. Length is in tokens."
        )


def score_rows(paper: Paper, spec: ScoresSpec, block: Block) -> Iterator[dict[str, Any]]:
    """The paper's rows, measured or not; then every other system or variant that was measured."""
    spec, found = _for_protocol(paper, spec, block), list(measured_rows(block.group, spec.source))
    usual = {row.key: row for row in found if not row.variant}
    for key in spec.rows:
        if key in usual or block.dataset in paper.datasets:
            system, _, model = key.partition(" ")
            values = spec.published.get(block.dataset, {}).get(key, [])
            published = {
                name: value
                for name, value in zip(spec.metrics, values, strict=False)
                if not math.isnan(value)
            }
            yield _row(paper, spec, block, usual.get(key) or Measured(system, model, "", None)) | {
                "published": published
            }
    for row in found:
        if row.variant or row.key not in spec.rows:
            yield _row(paper, spec, block, row)
    if spec.references and block.group:
        scores = reference_scores(block.group)
        measured = {metric: scores[metric] for metric in spec.metrics if metric in scores}
        yield block.row(paper, REFERENCES) | {
            "measured": measured,
            "uses_plan": None,
            "seeds": [],
            "command": None,
        }


def _for_protocol(paper: Paper, spec: ScoresSpec, block: Block) -> ScoresSpec:
    """The paper protocol shows a paper's own definitions of its metrics."""
    if (block.group or block.choice).protocol != "paper":
        return spec
    return spec.model_copy(update={"metrics": [paper.own_metrics.get(name, name) for name in spec.metrics]})


def _row(paper: Paper, spec: ScoresSpec, block: Block, row: Measured) -> dict[str, Any]:
    measured = row.means(spec.metrics) if row.seeds else {}
    can_fill = len(measured) < len(spec.metrics) and row.key in spec.rows and not row.variant
    return block.row(paper, row.title(paper)) | {
        "measured": measured,
        "uses_plan": row.uses_plan,
        "seeds": sorted(row.seeds),
        "command": block.command(row.system) if can_fill else None,
    }
