"""The `bench data` commands."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

import click

from bench.audit import audit as audit_overlap
from bench.cli import options
from bench.cli.printing import print_columns, print_json, print_json_lines
from bench.errors import UserError
from bench.examples import SPLITS, Example, Split, Step, Task
from bench.outputs import plan_fields, read_texts
from bench.progress import say
from bench.registry import DATASETS
from bench.runner import load_data
from bench.store import atomic
from bench.workspace import Workspace


@runtime_checkable
class Labels(Protocol):
    """A dataset that can label sentences itself."""

    def label(self, sentences: Sequence[str]) -> Sequence[Step]: ...

    def sheet(self) -> str: ...


@runtime_checkable
class Extracts(Protocol):
    """A dataset that can find the pairs in sentences."""

    def extract(self, sentences: Sequence[str]) -> Sequence[Example]: ...


_AUDIT_COLUMNS = {
    "texts": "texts",
    "found": "held-out texts\nfound in it",
    "test_exact": "test rows still\nin it, exactly",
    "test_normalised": "test rows,\nnormalised",
    "validation_normalised": "validation rows,\nnormalised",
}


@click.group()
def data() -> None:
    """Prepare, export, label and audit datasets."""


@data.command()
@click.argument("dataset")
@options.task
@options.as_json
@options.with_workspace
def prepare(workspace: Workspace, dataset: str, task: Task | None, as_json: bool) -> None:
    """Read a dataset's raw files into the cache, and show what it holds."""
    summary = load_data(workspace, dataset, task).summary
    if as_json:
        print_json(summary.model_dump(mode="json"))
        return
    click.echo(f"{summary.title}: {summary.provenance}\n")
    counts = {
        **summary.sizes,
        **{f"left out: {reason}": count for reason, count in summary.dropped.items()},
        **{f"{split} texts also held out": count for split, count in summary.overlap.items() if count},
    }
    print_columns((name, f"{count:,}") for name, count in counts.items())


@data.command()
@click.argument("dataset")
@click.option("--split", type=click.Choice(SPLITS), default="test", show_default=True)
@options.task
@options.with_workspace
def export(workspace: Workspace, dataset: str, split: Split, task: Task | None) -> None:
    """Print a split's plans as JSON Lines, for an outside system. Test plans come without their texts."""
    prepared = load_data(workspace, dataset, task)
    say(f"{prepared.summary.title}: {prepared.summary.provenance}")
    print_json_lines(
        plan_fields(example.plan)
        | ({} if split == "test" else {"text": example.text, "sentences": example.sentences})
        for example in prepared.split(split)
    )


@data.command()
@click.argument("dataset")
@click.option("--input", "sentences", type=options.FILE, help="Label this file's sentences, one a line.")
@click.option(
    "--sheet", type=options.NEW_FILE, help="Write the labelled reviews here.  [default: DATASET-labels.csv]"
)
@options.with_workspace
def label(workspace: Workspace, dataset: str, sentences: Path | None, sheet: Path | None) -> None:
    """Label sentences with the model labeller, or write the dataset's labels as a sheet to correct."""
    corpus = DATASETS.create(dataset, workspace)
    if sentences and sheet:
        raise UserError("Give either --input or --sheet.")
    texts = [output.text for output in read_texts(sentences).outputs if output.text] if sentences else []
    if sentences and isinstance(corpus, Extracts):
        print_json_lines(
            {"text": text, "steps": plan_fields(found.plan)["steps"], "labelled_by": "model"}
            for text, found in zip(texts, corpus.extract(texts), strict=True)
        )
        return
    if not isinstance(corpus, Labels):
        hint = (
            "Give --input for its extractor."
            if isinstance(corpus, Extracts)
            else "Corpora of rated reviews do."
        )
        raise UserError(f"{dataset} has no labeller. {hint}")
    if sentences:
        print_json_lines(
            {"text": text, "aspect": step.aspect, "sentiment": step.sentiment, "labelled_by": "model"}
            for text, step in zip(texts, corpus.label(texts), strict=True)
        )
        return
    sheet = sheet or Path(f"{dataset}-labels.csv")
    if sheet.exists():
        raise UserError(f"{sheet} exists, and may hold corrections. Give --sheet a new name.")
    if sheet.suffix.lower() != ".csv":
        raise UserError(f"The sheet is CSV, so its name must end in .csv, not {sheet.name!r}.")
    content = corpus.sheet()
    with atomic(sheet) as temporary:
        temporary.write_text(content, encoding="utf-8-sig")  # without the mark, Excel misreads UTF-8
    click.echo(
        f"Wrote {sheet}. Correct the aspect and sentiment, and put `yes` under checked in each row "
        "that you read.\n"
        f"To use it, add to bench.toml:\n\n[datasets.{dataset}]\nlabels = {sheet.as_posix()!r}"
    )


@data.command()
@click.argument("dataset")
@options.task
@options.as_json
@options.with_workspace
def audit(workspace: Workspace, dataset: str, task: Task | None, as_json: bool) -> None:
    """Count the held-out texts that systems, judges and extractors would learn from."""
    prepared = load_data(workspace, dataset, task)
    rows = list(audit_overlap(prepared, workspace))
    if as_json:
        print_json(rows)
        return
    sizes = prepared.summary.sizes
    click.echo(
        f"{prepared.summary.title}, {workspace.settings.protocol} protocol: "
        f"{sizes['test']:,} test rows, {sizes['validation']:,} validation rows\n"
    )
    checked = [row for row in rows if "unchecked" not in row]
    lines = ([row["source"], *(f"{row[key]:,}" for key in _AUDIT_COLUMNS)] for row in checked)
    print_columns(lines, ["learnt from", *_AUDIT_COLUMNS.values()])
    click.echo("\nNormalised texts are compared by their letters and digits, in lower case.")
    for row in rows:
        if row not in checked:
            click.echo(f"Not checked: {row['source']}. {row['unchecked']}")
