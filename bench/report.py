"""One self-contained HTML page with every table and figure, and a browser of outputs."""

import base64
import io
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from bench.errors import UserError
from bench.figures import draw_figure
from bench.figures.tradeoff import draw_tradeoff
from bench.outputs import outputs_file
from bench.pages import render_page
from bench.records import Record, Scores, read_records
from bench.tables.build import build_tables
from bench.tables.groups import Block, Choice, choose_blocks
from bench.tables.papers import Paper, read_papers
from bench.tables.render import numeric_columns
from bench.tables.rows import measured_rows
from bench.tables.table import Table
from bench.tabular import Row, read_rows
from bench.text import split_sentences

_MISSES = {
    "aspect-acc": "aspect",
    "sentiment-acc": "sentiment",
    "cov-a": "no aspect",
    "cov-o": "no opinion",
    "acc": "sentiment",
}


def build_report(results: Path, choice: Choice) -> str:
    records, papers = read_records(results), read_papers()
    chosen = zip(papers, choose_blocks(papers, records, choice), strict=True)
    blocks = [(paper, block) for paper, own in chosen for block in own if block.group]
    if not blocks:
        raise UserError(
            f"There are no test records under {results}. First: bench run --system asrg --dataset demo"
        )
    papers = [paper for paper in papers if any(paper is other for other, _ in blocks)]
    tables = [
        table
        for paper in papers
        for number in paper.tables
        for table in build_tables(number, paper.name, records, choice, results)
    ]
    return render_page(
        "report.html",
        tables=[vars(table) | {"styles": _styles(table)} for table in tables if table.blocks],
        figures=list(_figures(papers, blocks, records, choice)),
        browsers=[found for paper, block in blocks if (found := _browser(paper, block))],
    )


def _styles(table: Table) -> list[str]:
    pairs = zip(table.header, numeric_columns(table), strict=True)
    return [
        "number" * is_number + " published" * (title.lower() == "published") for title, is_number in pairs
    ]


def _figures(
    papers: Sequence[Paper],
    blocks: Sequence[tuple[Paper, Block]],
    records: Mapping[Path, Record],
    choice: Choice,
) -> Iterator[dict[str, str]]:
    from matplotlib.figure import Figure

    def embedded(figure: Figure) -> dict[str, str]:
        figure.savefig(image := io.BytesIO(), format="png", dpi=130)
        return {"about": figure.get_suptitle(), "png": base64.b64encode(image.getvalue()).decode()}

    draw_tradeoff(tradeoff := Figure(layout="constrained"), blocks)
    if tradeoff.axes:
        yield embedded(tradeoff)
    for paper in papers:
        for number in paper.figures:
            try:
                yield embedded(draw_figure(number, paper.name, records, choice))
            except UserError as error:
                yield {"about": f"{paper.title}: {error}", "png": ""}


def _browser(paper: Paper, block: Block) -> dict[str, Any] | None:
    systems, outputs = [], list[Row]()
    # The paper's own system comes first, and each system's final model before its earlier ones.
    rows = list(measured_rows(block.group, "models"))[::-1]
    for row in sorted(rows, key=lambda row: row.system != paper.name):
        seed = min(row.folders)
        if (file := outputs_file(row.folders[seed], row.model)).exists():
            outputs = list(read_rows(file, ["text", "steps"]))
            shown = [_output(output, place, row.seeds[seed], paper) for place, output in enumerate(outputs)]
            systems.append({"title": row.title(paper), "outputs": shown})
    plans = [
        {
            "about": output.text("id") + (f", {output.text('rating')} of 5" if output.text("rating") else ""),
            "steps": [", ".join(step.values()) for step in output.get("steps")],
        }
        for output in outputs
    ]
    return {"title": f"{block.title}, {paper.task}s", "plans": plans, "systems": systems} if systems else None


def _output(output: Row, place: int, scores: Scores, paper: Paper) -> dict[str, Any]:
    marks = {
        label: scores[name].marks[place]
        for name, label in _MISSES.items()
        if name in scores and scores[name].marks
    }
    misses = [
        [label for label, mark in zip(marks, step, strict=True) if mark == "0"]
        for step in zip(*marks.values(), strict=True)
    ]
    text = output.text("text")
    sentences = (output.get("sentences") or split_sentences(text)) if paper.task == "review" else None
    return {"text": text, "sentences": sentences, "misses": misses}
