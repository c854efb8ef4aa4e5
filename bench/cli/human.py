"""The `bench human` commands."""

from pathlib import Path

import click

from bench.cli import options
from bench.errors import UserError
from bench.human.export import export_study
from bench.human.sheets import import_sheet
from bench.progress import say
from bench.records import read_records
from bench.runner import load_data
from bench.settings import Settings
from bench.tables.build import build_tables
from bench.tables.groups import Choice, choose_blocks
from bench.tables.papers import read_papers
from bench.tables.render import render
from bench.workspace import Workspace


@click.group()
def human() -> None:
    """Have people rate reviews, blind."""


@human.command()
@options.dataset
@click.option("--system", "systems", multiple=True, help="A row of the tables; repeat it.  [default: all]")
@click.option("--plans", type=click.IntRange(1), default=50, show_default=True, help="How many test plans.")
@click.option("--name", help="The study's.  [default: the dataset's]")
@options.seed
@options.with_workspace
def export(
    workspace: Workspace, dataset: str, systems: tuple[str, ...], plans: int, name: str | None, seed: int
) -> None:
    """Write shuffled sheets and a rating page, with the references among the outputs."""
    data, settings, results = (
        load_data(workspace, dataset, "review"),
        workspace.settings,
        workspace.results_folder,
    )
    paper = next(paper for paper in read_papers() if paper.task == "review")
    records = {
        path: r for path, r in read_records(results).items() if r.data.fingerprint == data.summary.fingerprint
    }
    [[block]] = choose_blocks([paper], records, Choice(dataset, settings.preset, settings.protocol))
    if not block.group:
        raise UserError(
            f"Nothing was run on this data with this preset and protocol. First: {block.command('asrg')}"
        )
    sheets = export_study(results, name or dataset, paper, block, systems, data.split("test"), plans, seed)
    click.echo(sheets)
    say(
        "Give raters that folder alone. They use rate.html, or fill in reviews.csv with 1 to 5 and "
        "sentences.csv with yes or no.\nThen: bench human import FILE --rater NAME"
    )


@human.command("import")
@click.argument("sheets", nargs=-1, required=True, type=options.FILE)
@click.option("--rater", help="Who filled these in.  [default: the name in a file from the rating page]")
@click.option("--replace", is_flag=True, help="Accept changes to that rater's earlier answers.")
def import_ratings(sheets: tuple[Path, ...], rater: str | None, replace: bool) -> None:
    """Store filled sheets, and show the means, the raters' agreement and what is significant."""
    results = Workspace.open(Settings.load()).results_folder
    for sheet in sheets:
        study, who, count = import_sheet(results, sheet, rater, replace)
        say(f"{sheet}: {count} ratings by {who}, in the study {study.name}")
    records, choice = read_records(results), Choice(study.dataset, group=study.group)
    tables = [table for number in (4, 5) for table in build_tables(number, "asrg", records, choice, results)]
    click.echo(render([table for table in tables if any("kappa" in row for row in table.rows)], "text"))
