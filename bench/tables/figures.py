"""The papers' result figures."""

import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bench.errors import UserError
from bench.records import Record
from bench.store import atomic
from bench.tables.groups import Block, Choice, choose_blocks
from bench.tables.papers import ScoresSpec, find
from bench.tables.scores import REFERENCES, score_rows
from bench.tables.table import metric_number, metric_title

_COLOURS = ("#a6cee3", "#1f78b4", "#fdbf6f", "#e66101")


def draw_figure(
    number: int, paper_name: str | None, records: Mapping[Path, Record], choice: Choice, path: Path
) -> None:
    """A row of panels for each dataset: one panel for each metric, and a bar for each system."""
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise UserError(f"--output must end in .png, .svg or .pdf, not {path.name!r}.")
    paper, spec = find("figure", number, paper_name)[0]
    assert isinstance(spec, ScoresSpec)
    titles = [paper.row_title(*key.partition(" ")[::2]) for key in spec.rows]
    blocks = choose_blocks(paper, records, choice)
    values = [{row["system"]: row["measured"] for row in score_rows(paper, spec, block)} for block in blocks]
    drawn = [(block, rows) for block, rows in zip(blocks, values, strict=True) if all(map(rows.get, titles))]
    if not drawn:
        needed = [
            key.partition(" ")[0]
            for key, title in zip(spec.rows, titles, strict=True)
            if not values[0].get(title)
        ]
        raise UserError(
            f"Figure {number} needs more runs:\n" + "\n".join(map(blocks[0].command, dict.fromkeys(needed)))
        )

    from matplotlib.figure import Figure

    figure = Figure(figsize=(1.9 * len(spec.metrics), 3.1 * len(drawn) + 0.7), layout="constrained")
    figure.suptitle(
        f"{paper.title}, Figure {number}. {spec.caption} (control by an automatic judge)", weight="bold"
    )
    for strip, (block, rows) in zip(figure.subfigures(len(drawn), squeeze=False)[:, 0], drawn, strict=True):
        legend = _draw_strip(strip, block, spec.metrics, titles, rows)
    figure.legend(
        legend.values(), legend.keys(), loc="outside lower center", ncols=len(legend), frameon=False
    )
    with atomic(path) as temporary:
        figure.savefig(temporary, dpi=150)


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
