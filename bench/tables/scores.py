"""Tables of systems against metrics."""

import math
from collections.abc import Mapping
from dataclasses import replace
from statistics import fmean
from typing import Any

from bench.tables.groups import Block
from bench.tables.papers import Paper, ScoresSpec, split_key
from bench.tables.rows import Measured, choose_anchor, comparable, measured_rows, reference_row
from bench.tables.table import Cell, Number, Table, metric_number, metric_title
from bench.tables.uncertainty import ANCHOR, Seeds, add_uncertainty, uncertainty_notes


def fill_scores(table: Table, paper: Paper, spec: ScoresSpec, blocks: list[Block]) -> None:
    metrics = dict.fromkeys(name for block in blocks for name in _for_protocol(paper, spec, block).metrics)
    shows_plan = spec.source == "models" and paper.task == "review"
    lay_out(table, list(metrics), [(block, score_rows(paper, spec, block)) for block in blocks], shows_plan)
    table.notes += [
        f"{row['system']} on {row['dataset']}: {', '.join(names)} left out, for another signature."
        for row in table.rows
        if (names := row["not_comparable"])
    ]
    if shows_plan:
        table.notes.append(
            "Plan: whether the system reads each sentence's aspect and sentiment. Length is in tokens."
        )


def lay_out(
    table: Table,
    metrics: list[str],
    blocks: list[tuple[Block, list[dict[str, Any]]]],
    shows_plan: bool = False,
    shows_seeds: bool = True,
) -> None:
    table.rows = [row for _, rows in blocks for row in rows]
    published = {metric for row in table.rows for metric in row["published"]}
    titles = [title for m in metrics for title in [metric_title(m), *["published"] * (m in published)]]
    table.header = ["Dataset", "System", *["Plan"] * shows_plan, *["Seeds"] * shows_seeds, *titles]

    def line(block: Block, row: dict[str, Any]) -> list[Cell]:
        cells: list[Cell] = [block.title, row["system"] + ANCHOR * row["anchor"]]
        if shows_plan:
            cells.append({True: "yes", False: "no", None: ""}[row["uses_plan"]])
        if shows_seeds:
            cells.append(Number(len(row["seeds"]), 0) if row["seeds"] else "")
        for metric in metrics:
            cells.append(_measured_cell(row, metric))
            cells += [metric_number(metric, row["published"].get(metric))] * (metric in published)
        return cells

    table.blocks = [(str(block.group or ""), [line(block, row) for row in rows]) for block, rows in blocks]
    table.commands = [row["command"] for row in table.rows if row["command"]]
    table.notes += uncertainty_notes(table.rows)


def score_rows(paper: Paper, spec: ScoresSpec, block: Block) -> list[dict[str, Any]]:
    """The paper's rows, measured or not; then every other system or variant that was measured."""
    spec, found = _for_protocol(paper, spec, block), list(measured_rows(block.group, spec.source))
    usual = {row.key: row for row in found if not row.variant}
    shown = [
        usual.get(key) or Measured(*split_key(key), "", None)
        for key in spec.rows
        if key in usual or block.dataset in paper.datasets
    ]
    shown += [row for row in found if row.variant or row.key not in spec.rows]
    if spec.references and block.group:
        shown.append(reference_row(block.group))
    scores = comparable(shown, spec.metrics)
    rows = [_row(paper, spec, block, *pair) for pair in zip(shown, scores, strict=True)]
    if spec.references and block.group:
        rows[-1]["seeds"] = []
    add_uncertainty(rows, scores, choose_anchor(shown, scores, paper, spec.anchor, block.choice.against))
    return rows


def _for_protocol(paper: Paper, spec: ScoresSpec, block: Block) -> ScoresSpec:
    """The paper protocol shows a paper's own definitions of its metrics. The user's extra ones follow."""
    own = paper.own_metrics if (block.group or block.choice).protocol == "paper" else {}
    metrics = dict.fromkeys([*(own.get(name, name) for name in spec.metrics), *block.choice.metrics])
    return spec.model_copy(update={"metrics": list(metrics)})


def _row(paper: Paper, spec: ScoresSpec, block: Block, row: Measured, scores: Seeds) -> dict[str, Any]:
    is_the_papers = row.key in spec.rows and not row.variant
    published = spec.published.get(block.dataset, {}).get(row.key, []) if is_the_papers else []
    return block.row(paper, row.title(paper)) | {
        "measured": {name: fmean(score.value for score in seeds) for name, seeds in scores.items()},
        "published": {
            name: value for name, value in zip(spec.metrics, published, strict=False) if not math.isnan(value)
        },
        "not_comparable": [name for name in spec.metrics if name in row.scores() and name not in scores],
        "uses_plan": row.uses_plan,
        "seeds": sorted(row.seeds),
        "command": block.command(row.system) if is_the_papers and len(scores) < len(spec.metrics) else None,
    }


def _measured_cell(row: Mapping[str, Any], metric: str) -> Cell:
    cell = metric_number(metric, row["measured"].get(metric))
    if not isinstance(cell, Number):
        return cell
    return replace(
        cell, interval=row["interval"].get(metric), spread=row["spread"].get(metric), p=row["p"].get(metric)
    )
