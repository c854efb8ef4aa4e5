"""Learning curves: a row of panels for each dataset, a panel for each metric, and a line for each system."""

import textwrap
from typing import Any

from bench.tables.groups import Block
from bench.tables.papers import CurvesSpec, Paper
from bench.tables.rows import measured_rows
from bench.tables.table import metric_title

Curves = dict[str, list[dict[str, float]]]


def draw_curves(figure: Any, paper: Paper, spec: CurvesSpec, blocks: list[Block]) -> None:
    drawn = [(block, curves) for block in blocks if (curves := _curves(paper, spec, block))]
    if not drawn:
        return
    figure.set_size_inches(12, 3.6 * len(drawn) + 0.4)
    for strip, (block, curves) in zip(figure.subfigures(len(drawn), squeeze=False)[:, 0], drawn, strict=True):
        strip.suptitle(textwrap.fill(f"{block.title}: {block.group}", 150), size=9, parse_math=False)
        for panel, metric in zip(strip.subplots(1, len(spec.metrics)), spec.metrics, strict=True):
            for title, curve in curves.items():
                panel.plot(
                    *zip(*((check["step"], check[metric]) for check in curve), strict=True), ".-", label=title
                )
            panel.set(ylabel=metric_title(metric), xlabel="Step")
            panel.spines[["top", "right"]].set_visible(False)
        for text in panel.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False).get_texts():
            text.set(parse_math=False, size=8)


def _curves(paper: Paper, spec: CurvesSpec, block: Block) -> Curves:
    """The lowest seed's, for each of the paper's rows."""
    rows = {row.key: row for row in measured_rows(block.group, "models") if not row.variant}
    curves = {}
    for row in filter(None, map(rows.get, spec.rows)):
        assert block.group
        curve = block.group.records[row.folders[min(row.folders)]].findings["curves"][spec.stage]
        if all(metric in curve[0] for metric in spec.metrics):
            curves[row.title(paper)] = curve
    return curves
