"""Tables of systems against metrics."""

import math
from collections.abc import Mapping
from dataclasses import replace
from statistics import fmean
from typing import Any

from bench.tables.groups import Block
from bench.tables.papers import Paper, ScoresSpec
from bench.tables.rows import Measured, find_row, measured_rows, reference_scores
from bench.tables.table import Cell, Number, Table, metric_number, metric_title
from bench.tables.uncertainty import ANCHOR, Seeds, add_uncertainty, uncertainty_notes

REFERENCES = "References"


def fill_scores(table: Table, paper: Paper, spec: ScoresSpec, blocks: list[Block]) -> None:
    by_block = [score_rows(paper, spec, block) for block in blocks]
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
            numbers = [
                measured_cell(row, metric)
                if side == "measured"
                else metric_number(metric, row[side].get(metric))
                for metric, side in columns
            ]
            lines.append(
                [block.title, row["system"] + ANCHOR * row["anchor"], *[plan] * shows_plan, seeds, *numbers]
            )
        table.blocks.append((str(block.group or ""), lines))
    table.rows = rows
    table.commands = [row["command"] for row in rows if row["command"]]
    table.notes += uncertainty_notes(rows)
    if shows_plan:
        table.notes.append(
            "Plan: whether the system reads each sentence's aspect and sentiment. Length is in tokens."
        )


def score_rows(paper: Paper, spec: ScoresSpec, block: Block) -> list[dict[str, Any]]:
    """The paper's rows, measured or not; then every other system or variant that was measured."""
    spec, found = _for_protocol(paper, spec, block), list(measured_rows(block.group, spec.source))
    usual = {row.key: row for row in found if not row.variant}
    shown = [
        usual.get(key) or Measured(*key.partition(" ")[::2], "", None)
        for key in spec.rows
        if key in usual or block.dataset in paper.datasets
    ]
    shown += [row for row in found if row.variant or row.key not in spec.rows]
    if spec.references and block.group:
        shown.append(Measured(REFERENCES, "", "", None, seeds={0: reference_scores(block.group)}))
    scores = [
        {name: own[name] for name in spec.metrics if name in own} for own in map(Measured.scores, shown)
    ]
    rows = [_row(paper, spec, block, *pair) for pair in zip(shown, scores, strict=True)]
    if spec.references and block.group:
        rows[-1]["seeds"] = []
    measured = [row for row, own in zip(shown, scores, strict=True) if own]
    wanted = filter(None, [block.choice.against, spec.anchor])
    anchor = next(filter(None, [*(find_row(name, measured, paper) for name in wanted), *measured]), None)
    add_uncertainty(rows, scores, shown.index(anchor) if anchor and len(measured) > 1 else None)
    return rows


def _for_protocol(paper: Paper, spec: ScoresSpec, block: Block) -> ScoresSpec:
    """The paper protocol shows a paper's own definitions of its metrics."""
    if (block.group or block.choice).protocol != "paper":
        return spec
    return spec.model_copy(update={"metrics": [paper.own_metrics.get(name, name) for name in spec.metrics]})


def _row(paper: Paper, spec: ScoresSpec, block: Block, row: Measured, scores: Seeds) -> dict[str, Any]:
    is_the_papers = row.key in spec.rows and not row.variant
    published = spec.published.get(block.dataset, {}).get(row.key, []) if is_the_papers else []
    return block.row(paper, row.title(paper)) | {
        "measured": {name: fmean(score.value for score in seeds) for name, seeds in scores.items()},
        "published": {
            name: value for name, value in zip(spec.metrics, published, strict=False) if not math.isnan(value)
        },
        "uses_plan": row.uses_plan,
        "seeds": sorted(row.seeds),
        "command": block.command(row.system) if is_the_papers and len(scores) < len(spec.metrics) else None,
    }


def measured_cell(row: Mapping[str, Any], metric: str) -> Cell:
    cell = metric_number(metric, row["measured"].get(metric))
    if not isinstance(cell, Number):
        return cell
    return replace(
        cell, interval=row["interval"].get(metric), spread=row["spread"].get(metric), p=row["p"].get(metric)
    )
