"""The commands that only read: tables, figures, comparisons, the report and lists."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from bench.cli import options
from bench.cli.printing import megabytes, print_columns, print_comparisons, print_json
from bench.compare import compare as compare_rows
from bench.dataset import Dataset
from bench.errors import UserError
from bench.figures import draw_figure, save_figure
from bench.housekeeping import cache_use, list_runs
from bench.records import read_records
from bench.registry import DATASETS, METRICS, SYSTEMS, Registry
from bench.report import build_report
from bench.settings import Settings
from bench.store import atomic
from bench.tables.build import build_tables
from bench.tables.groups import Choice
from bench.tables.render import FORMATS, render
from bench.workspace import Workspace

_REGISTRIES: dict[str, Registry[Any]] = {"systems": SYSTEMS, "metrics": METRICS, "datasets": DATASETS}


_paper = click.option("--paper", help="Only this paper's.")


def _choosing_records(command: options.Command) -> options.Command:
    for option in (
        click.option("--group", help="Show this group of records, from those that the notes list."),
        click.option("--protocol", help="[default: fair, if there are such records]"),
        click.option("--preset", help="[default: small, if there are such records]"),
        click.option("--dataset", help="Only this dataset."),
    ):
        command = option(command)
    return command


@click.command()
@click.argument("number", type=int)
@_paper
@_choosing_records
@click.option("--format", "form", type=click.Choice(FORMATS), default="text", show_default=True)
@click.option("--against", help="The row that the others are tested against.  [default: the paper's system]")
@click.option("--metrics", default="", callback=options.names, help="More columns, with commas between.")
def table(number: int, paper: str | None, form: str, **choice: Any) -> None:
    """Print a paper's table, with measured numbers beside the published ones."""
    results = _results()
    click.echo(render(build_tables(number, paper, read_records(results), _choice(choice), results), form))


@click.command()
@click.argument("number", type=int)
@_paper
@_choosing_records
@click.option(
    "--output", type=options.NEW_FILE, help="A .png, .svg or .pdf file.  [default: in the results folder]"
)
def figure(number: int, paper: str | None, output: Path | None, **choice: str | None) -> None:
    """Draw a paper's result figure."""
    results = _results()
    output = output or results / f"figure-{number}.png"
    save_figure(draw_figure(number, paper, read_records(results), _choice(choice)), output)
    click.echo(output)


@click.command()
@click.argument("first")
@click.argument("second")
@_choosing_records
@options.metrics
@options.as_json
def compare(first: str, second: str, metrics: list[str], as_json: bool, **choice: str | None) -> None:
    """Show FIRST less SECOND, with its interval and p-value. Name rows like `asrg` or `asrg:G1`."""
    results = compare_rows((first, second), read_records(_results()), _choice(choice), metrics)
    print_json(results) if as_json else print_comparisons(results)


@click.command()
@_choosing_records
@click.option("--output", type=options.NEW_FILE, help="[default: report.html in the results folder]")
def report(output: Path | None, **choice: str | None) -> None:
    """Write one HTML page with every table and figure, and a browser of outputs."""
    output, page = output or _results() / "report.html", build_report(_results(), _choice(choice))
    with atomic(output) as temporary:
        temporary.write_text(page, encoding="utf-8")
    click.echo(output)


@click.command("list")
@click.argument("kind", required=False, type=click.Choice([*_REGISTRIES, "runs"]))
@options.as_json
@options.with_workspace
def list_things(workspace: Workspace, kind: str | None, as_json: bool) -> None:
    """Show what exists, and whether it is ready."""
    found = {
        name: list(list_runs(workspace) if name == "runs" else _plugins(_REGISTRIES[name], workspace))
        for name in ([kind] if kind else _REGISTRIES)
    }
    if as_json:
        print_json(found[kind] if kind else found)
        return
    for name, rows in found.items():
        columns = [column.removesuffix("_bytes") for column in list(rows[0])[1:]] if rows else []
        print_columns(([_cell(*item) for item in row.items()] for row in rows), [name, *columns])
        click.echo()
    if kind == "runs":
        held = megabytes(sum(cache_use(workspace.store).values()))
        click.echo(f"The cache holds {held}, shared stages included. `bench clean` frees it.")


def _results() -> Path:
    return Workspace.open(Settings.load()).results_folder


def _choice(given: dict[str, Any]) -> Choice:
    Settings.load(preset=given["preset"], protocol=given["protocol"])  # refuses a misspelt name
    return Choice(**given)


def _plugins(registry: Registry[Any], workspace: Workspace) -> Iterator[dict[str, Any]]:
    for name in registry.names(workspace.settings):
        try:
            plugin = registry.create(name, workspace)
        except UserError as error:
            yield {"name": name, "tasks": [], "ready": False, "about": str(error)}
            continue
        missing = plugin.missing() if isinstance(plugin, Dataset) else None
        about = (type(plugin).__doc__ or "").strip().partition("\n")[0]
        if base := workspace.settings.section(registry.section).get(name, {}).get("like"):
            about = f"A variant of {base}."
        yield {
            "name": name,
            "tasks": list(plugin.tasks),
            "ready": not missing,
            "about": str(missing or about),
        }


def _cell(column: str, value: object) -> str:
    if value is None:
        return ""
    if column.endswith("_bytes") and isinstance(value, int):
        return megabytes(value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict):
        value = [f"{key}={setting}" for key, setting in value.items()]
    return ", ".join(value) if isinstance(value, list) else str(value)
