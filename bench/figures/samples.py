"""Generated sentences as a picture."""

import textwrap
from collections.abc import Iterator
from typing import Any

from bench.tables.groups import Block
from bench.tables.papers import Paper, SamplesSpec
from bench.tables.rows import measured_rows
from bench.tables.samples import read_outputs

_PLANS, _PAIRS = 3, 2


def draw_samples(figure: Any, paper: Paper, spec: SamplesSpec, blocks: list[Block]) -> None:
    if not (lines := [line for block in blocks for line in _lines(paper, spec, block)]):
        return
    lines += [("", "", False), *((note, "", False) for note in spec.notes)]
    figure.set_size_inches(11, 0.21 * len(lines) + 0.6)
    panel = figure.subplots()
    panel.set(ylim=(len(lines), 0), xlim=(0, 1))
    panel.axis("off")
    for place, (left, right, is_heading) in enumerate(lines, 1):
        panel.text(0, place, left, size=9, weight="bold" if is_heading else "normal", parse_math=False)
        panel.text(0.25, place, right, size=9, parse_math=False)


def _lines(paper: Paper, spec: SamplesSpec, block: Block) -> Iterator[tuple[str, str, bool]]:
    if not (outputs := read_outputs(spec.rows, block)):
        return
    titles = {row.key: row.title(paper) for row in measured_rows(block.group, "models") if not row.variant}
    plans = [row.get("steps") for row in next(iter(outputs.values()))]
    yield from ((line, "", False) for line in textwrap.wrap(f"{block.title}: {block.group}", 150))
    for place in sorted(range(len(plans)), key=lambda place: len(plans[place]) != _PAIRS)[:_PLANS]:
        yield "", "", False
        yield ", ".join(f"{step['aspect']} – {step.get('opinion', '')}" for step in plans[place]), "", True
        for key in filter(outputs.__contains__, spec.rows):
            for number, line in enumerate(textwrap.wrap(outputs[key][place].text("text"), 115) or [""]):
                yield "" if number else titles[key], line, False
