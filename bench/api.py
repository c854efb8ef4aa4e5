"""bench from Python, as in a notebook. A fault that you can mend raises `UserError`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench import outside, runner
from bench.errors import UserError, unknown
from bench.examples import SPLITS, Output, Plan, Split, Task
from bench.outputs import Texts, read_texts
from bench.records import Record, Scores, read_records
from bench.registry import check_settings
from bench.settings import Settings, name_list, nest_overrides
from bench.tables.build import build_tables
from bench.tables.groups import Choice
from bench.workspace import Workspace

if TYPE_CHECKING:
    from pandas import DataFrame

TextSource = Path | str | Sequence[Output | str]
"""A file's path, or the texts themselves."""


def run(
    system: str,
    dataset: str,
    *,
    seed: int = 0,
    split: Split = "test",
    task: Task | None = None,
    metrics: Sequence[str] = (),
    preset: str | None = None,
    protocol: str | None = None,
    device: str = "auto",
    settings: Mapping[str, Any] | None = None,
) -> Record:
    """As `bench run`. `settings` has the dotted keys of `--set`."""
    workspace = _workspace(preset, protocol, nest_overrides(settings or {}, system), device)
    job = runner.Job(system, dataset, seed, _split(split), task, name_list(metrics))
    return runner.run(job, workspace)[0]


def plans(
    dataset: str,
    *,
    split: Split = "test",
    task: Task | None = None,
    preset: str | None = None,
    protocol: str | None = None,
) -> list[Plan]:
    """What to write outputs for, in the order that `score` expects."""
    data = runner.load_data(_workspace(preset, protocol).on(dataset), dataset, task)
    return [example.plan for example in data.split(_split(split))]


def score(
    outputs: TextSource,
    *,
    dataset: str | None = None,
    references: TextSource | None = None,
    name: str = "",
    seed: int = 0,
    split: Split = "test",
    task: Task | None = None,
    metrics: Sequence[str] = (),
    preset: str | None = None,
    protocol: str | None = None,
) -> Scores:
    """As `bench score`. With a dataset and a name, the result becomes a table row."""
    outside.check_target(dataset, references is not None, name)
    workspace, ours = _workspace(preset, protocol), _texts(outputs, "outputs")
    if references is not None:
        return outside.score_against_references(
            ours, _texts(references, "references"), name_list(metrics), workspace
        )
    job = runner.Job(name.strip(), dataset or "", seed, _split(split), task, name_list(metrics))
    return outside.score_against_dataset(ours, job, workspace)[0].scores


def table(
    number: int,
    *,
    paper: str | None = None,
    dataset: str | None = None,
    preset: str | None = None,
    protocol: str | None = None,
    group: str | None = None,
    against: str | None = None,
    metrics: Sequence[str] = (),
) -> "DataFrame":
    """A row for each system. A metric's other columns start `published.`, `interval.`, `spread.` and `p.`."""
    import pandas

    results = _workspace(preset, protocol).results_folder
    tables = build_tables(
        number,
        paper,
        read_records(results),
        Choice(dataset, preset, protocol, group, against, name_list(metrics)),
        results,
    )
    frame = pandas.json_normalize([row for found in tables for row in found.rows])
    return frame.rename(columns=lambda column: column.removeprefix("measured."))


def _workspace(
    preset: str | None, protocol: str | None, overrides: dict[str, Any] | None = None, device: str = "auto"
) -> Workspace:
    settings = Settings.load(preset=preset, protocol=protocol, overrides=overrides)
    check_settings(settings)
    return Workspace.open(settings, device)


def _split(name: Split) -> Split:
    if name not in SPLITS:
        raise unknown("split", name, SPLITS)
    return name


def _texts(source: TextSource, name: str) -> Texts:
    if isinstance(source, Path | str):
        if not Path(source).is_file():
            raise UserError(f"The file of {name}, {source}, is not there. Give a path or a list of texts.")
        return read_texts(Path(source))
    texts = [Output(text) if isinstance(text, str) else text for text in source]
    for number, text in enumerate(texts):
        if not isinstance(text, Output):
            raise UserError(f"Item {number} of the {name} is {text!r}, which is not a text.")
    return Texts(f"the list of {name}", texts)
