"""The papers' result figures."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from bench.errors import UserError
from bench.figures.bars import draw_bars
from bench.figures.curves import draw_curves
from bench.figures.samples import draw_samples
from bench.records import Record
from bench.store import atomic
from bench.tables.build import select
from bench.tables.groups import Choice
from bench.tables.papers import CurvesSpec, SamplesSpec, ScoresSpec, split_key
from bench.tables.rows import measured_rows

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def draw_figure(
    number: int, paper_name: str | None, records: Mapping[Path, Record], choice: Choice
) -> "Figure":
    from matplotlib.figure import Figure

    paper, spec, blocks = select("figure", number, paper_name, records, choice)[0]
    figure = Figure(layout="constrained")
    figure.suptitle(f"{paper.title}, Figure {number}. {spec.caption}", weight="bold")
    if isinstance(spec, ScoresSpec):
        draw_bars(figure, paper, spec, blocks)
    elif isinstance(spec, CurvesSpec):
        draw_curves(figure, paper, spec, blocks)
    else:
        assert isinstance(spec, SamplesSpec)
        draw_samples(figure, paper, spec, blocks)
    if not figure.axes:
        have = {row.key for row in measured_rows(blocks[0].group, "models") if not row.variant}
        needed = dict.fromkeys(
            split_key(key)[0] for key in [key for key in spec.rows if key not in have] or spec.rows
        )
        raise UserError(f"Figure {number} needs more runs:\n" + "\n".join(map(blocks[0].command, needed)))
    return figure


def save_figure(figure: "Figure", path: Path) -> None:
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise UserError(f"--output must end in .png, .svg or .pdf, not {path.name!r}.")
    with atomic(path) as temporary:
        figure.savefig(temporary, dpi=150)
