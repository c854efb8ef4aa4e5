"""The `bench data` commands."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

import click

from bench.cli import options
from bench.cli.printing import print_columns, print_json, print_json_lines
from bench.errors import UserError
from bench.examples import SPLITS, Split, Step, Task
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


@click.group()
def data() -> None:
    """Prepare, export and label datasets."""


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
    if not isinstance(corpus, Labels):
        raise UserError(f"{dataset} has no labeller: only corpora of rated reviews do.")
    if sentences and sheet:
        raise UserError("Give either --input or --sheet.")
    if sentences:
        texts = [output.text for output in read_texts(sentences).outputs if output.text]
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
