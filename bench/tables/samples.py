"""Tables of generated text."""

from bench.outputs import outputs_file
from bench.tables.groups import Block
from bench.tables.papers import Paper, SamplesSpec, split_key
from bench.tables.rows import measured_rows
from bench.tables.table import Cell, Table
from bench.tabular import Row, read_rows
from bench.text import split_sentences


def fill_samples(table: Table, paper: Paper, spec: SamplesSpec, blocks: list[Block]) -> None:
    titles = {key: paper.row_title(*split_key(key)) for key in spec.rows}
    table.header = ["Dataset", "Plan", *titles.values()]
    for block in blocks:
        outputs = read_outputs(spec.rows, block)
        if block.dataset in paper.datasets:
            table.commands += [block.command(split_key(key)[0]) for key in spec.rows if key not in outputs]
        if not outputs:
            continue
        candidates = next(iter(outputs.values()))
        chosen = max(range(len(candidates)), key=lambda place: len(set(_plan(candidates[place]))))
        plan = _plan(candidates[chosen])
        written = {
            key: rows[chosen].get("sentences") or split_sentences(rows[chosen].text("text"))
            for key, rows in outputs.items()
        }
        lines: list[list[Cell]] = [
            [block.title, step, *(" ".join(written.get(key, [])[place : place + 1]) for key in spec.rows)]
            for place, step in enumerate(plan)
        ]
        table.blocks.append((str(block.group), lines))
        table.rows += [
            block.row(paper, titles[key]) | {"plan": plan, "sentences": written[key]} for key in written
        ]
        table.notes.append(f"{block.dataset}: the plan's rating is {candidates[chosen].text('rating')} of 5.")


def read_outputs(keys: list[str], block: Block) -> dict[str, list[Row]]:
    """The lowest seed's outputs, for each of the paper's rows that has them beside its record."""
    rows = [row for row in measured_rows(block.group, "models") if row.key in keys and not row.variant]
    files = {row.key: outputs_file(row.folders[min(row.folders)], row.model) for row in rows}
    return {key: list(read_rows(file, ["text", "steps"])) for key, file in files.items() if file.exists()}


def _plan(output: Row) -> list[str]:
    return [f"{step['aspect']} {step['sentiment']}" for step in output.get("steps")]
