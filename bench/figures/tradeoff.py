"""Control against diversity: a panel for each dataset, and a point for each row."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from bench.tables.groups import Block
from bench.tables.papers import Paper
from bench.tables.rows import REFERENCES, measured_rows, reference_row
from bench.tables.table import metric_title

_CONTROL = {"review": ("aspect-acc", "sentiment-acc"), "sentence": ("cov-ao",)}
_DIVERSITY = "self-bleu-4"
_MARKERS = "osD^vP"


def draw_tradeoff(figure: Any, blocks: Sequence[tuple[Paper, Block]]) -> None:
    drawn = [(paper, block, points) for paper, block in blocks if (points := _points(paper, block))]
    if not drawn:
        return
    figure.suptitle("Control against diversity: up and to the left is better", weight="bold")
    figure.set_size_inches(6.4 * min(len(drawn), 2), 3.8 * -(-len(drawn) // 2))
    for number, (paper, block, points) in enumerate(drawn, 1):
        panel = figure.add_subplot(-(-len(drawn) // 2), min(len(drawn), 2), number)
        marks = [
            panel.scatter(
                *point,
                **(
                    {"marker": "*", "s": 150, "c": "black"}
                    if title == REFERENCES
                    else {"marker": _MARKERS[place % len(_MARKERS)]}
                ),
            )
            for place, (title, point) in enumerate(points.items())
        ]
        control = "Mean of aspect and sentiment control" if paper.task == "review" else metric_title("cov-ao")
        panel.set(xlabel=metric_title(_DIVERSITY), ylabel=control, xlim=(-3, 103), ylim=(-0.03, 1.03))
        panel.set_title(block.title, parse_math=False)
        panel.spines[["top", "right"]].set_visible(False)
        legend = panel.legend(
            marks, [title[:48] for title in points], loc="center left", bbox_to_anchor=(1, 0.5), frameon=False
        )
        for text in legend.get_texts():
            text.set(parse_math=False, size=8)


def _points(paper: Paper, block: Block) -> dict[str, tuple[float, float]]:
    found = [*measured_rows(block.group, "models"), reference_row(block.group)] if block.group else []
    rows = {row.title(paper): row.scores() for row in found}
    control = _CONTROL[paper.task]
    return {
        title: (
            fmean(s.value for s in own[_DIVERSITY]),
            fmean(s.value for name in control for s in own[name]),
        )
        for title, own in rows.items()
        if {_DIVERSITY, *control} <= set(own)
    }
