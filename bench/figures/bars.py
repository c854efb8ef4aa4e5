"""Scores as bars: a row of panels for each dataset, a panel for each metric, and a bar for each system."""

import textwrap
from collections.abc import Mapping
from typing import Any

from bench.tables.groups import Block
from bench.tables.papers import Paper, ScoresSpec, split_key
from bench.tables.rows import REFERENCES
from bench.tables.scores import score_rows
from bench.tables.table import metric_number, metric_title

_COLOURS = ("#a6cee3", "#1f78b4", "#fdbf6f", "#e66101")


def draw_bars(figure: Any, paper: Paper, spec: ScoresSpec, blocks: list[Block]) -> None:
    titles = [paper.row_title(*split_key(key)) for key in spec.rows]
    values = [{row["system"]: row["measured"] for row in score_rows(paper, spec, block)} for block in blocks]
    drawn = [(block, rows) for block, rows in zip(blocks, values, strict=True) if all(map(rows.get, titles))]
    if not drawn:
        return
    figure.set_size_inches(1.9 * len(spec.metrics), 3.1 * len(drawn) + 0.7)
    for strip, (block, rows) in zip(figure.subfigures(len(drawn), squeeze=False)[:, 0], drawn, strict=True):
        legend = _draw_strip(strip, block, spec.metrics, titles, rows)
    figure.legend(
        legend.values(), legend.keys(), loc="outside lower center", ncols=len(legend), frameon=False
    )


def _draw_strip(
    strip: Any, block: Block, metrics: list[str], titles: list[str], rows: Mapping[str, Mapping[str, float]]
) -> dict[str, Any]:
    """Returns what the legend should show, by name."""
    strip.suptitle(textwrap.fill(f"{block.title}: {block.group}", 170), size=9, parse_math=False)
    legend = {}
    for panel, metric in zip(strip.subplots(1, len(metrics)), metrics, strict=True):
        for place, (title, colour) in enumerate(zip(titles, _COLOURS, strict=True)):
            if (value := rows[title].get(metric)) is not None:
                legend[title] = panel.bar(place, value, color=colour)
                panel.bar_label(legend[title], [str(metric_number(metric, value))], size=7)
        if metric in rows.get(REFERENCES, {}):
            legend[REFERENCES] = panel.axhline(rows[REFERENCES][metric], color="black", linestyle=":")
        panel.set(title=metric_title(metric), xticks=[])
        panel.margins(y=0.1)
        panel.spines[["top", "right"]].set_visible(False)
    return legend
