"""The commands that train, generate and score."""

import re
from pathlib import Path

import click

from bench import runner
from bench.cli import options
from bench.cli.printing import print_json, print_record, print_scores, scores_json
from bench.errors import UserError, unknown
from bench.examples import SENTIMENTS, Plan, Split, Step, Task
from bench.fitting import Fit
from bench.fitting import generate as write
from bench.outputs import read_texts
from bench.outside import check_target, score_against_dataset, score_against_references
from bench.prepared import DataSummary
from bench.progress import say
from bench.workspace import Workspace


@click.command()
@options.system
@options.dataset
@options.seed
@options.split
@options.task
@options.metrics
@options.as_json
@options.with_workspace
def run(
    workspace: Workspace,
    system: str,
    dataset: str,
    seed: int,
    split: Split,
    task: Task | None,
    metrics: list[str],
    as_json: bool,
) -> None:
    """Fit a system, generate, score and record. Finished stages are reused, and a stopped one resumes."""
    print_record(*runner.run(runner.Job(system, dataset, seed, split, task, metrics), workspace), as_json)


@click.command()
@click.option("--outputs", type=options.FILE, required=True, help="Text lines, JSON Lines or CSV.")
@click.option("--dataset", help="Score against this dataset's references and plans.")
@click.option("--references", type=options.FILE, help="Score against this file.")
@click.option("--name", default="", help="Record the result as a table row of this name.")
@options.seed
@options.split
@options.task
@options.metrics
@options.as_json
@options.with_workspace
def score(
    workspace: Workspace,
    outputs: Path,
    dataset: str | None,
    references: Path | None,
    name: str,
    seed: int,
    split: Split,
    task: Task | None,
    metrics: list[str],
    as_json: bool,
) -> None:
    """Score outputs that were made elsewhere."""
    check_target(dataset, references is not None, name)
    if references is None:
        job = runner.Job(name.strip(), dataset or "", seed, split, task, metrics)
        print_record(*score_against_dataset(read_texts(outputs), job, workspace), as_json)
        return
    scores = score_against_references(read_texts(outputs), read_texts(references), metrics, workspace)
    if as_json:
        print_json({"scores": scores_json(scores), "empty": scores["length"].notes["empty"]})
    else:
        print_scores({outputs.name: scores})


@click.command()
@click.argument("steps", nargs=-1, metavar="PLAN...")
@options.system
@options.dataset
@click.option("--rating", type=click.IntRange(1, 5), help="[default: what the plan's sentiments suggest]")
@click.option("--user")
@click.option("--item")
@options.seed
@options.task
@options.with_workspace
def generate(
    workspace: Workspace,
    steps: tuple[str, ...],
    system: str,
    dataset: str,
    rating: int | None,
    user: str | None,
    item: str | None,
    seed: int,
    task: Task | None,
) -> None:
    """Try a trained system on a plan: food=positive service=negative, or soup:cold=negative."""
    data = runner.load_data(workspace, dataset, runner.choose_task(workspace.settings, dataset, system, task))
    fit = Fit(system, data, seed, workspace)
    planned = tuple(_parse_step(step, data.summary) for step in steps)
    if fit.new_system().uses_plan and not planned:
        raise UserError("Give a plan, such as: food=positive service=negative")
    if fit.stores_weights and not fit.place.is_whole():
        settings = workspace.settings
        raise UserError(
            f"{system} is not trained with these settings. First, with any --set that you gave here:\n"
            f"bench run --system {system} --dataset {dataset} --preset {settings.preset} "
            f"--protocol {settings.protocol} --seed {seed}"
        )
    if data.summary.synthetic:
        say(f"{dataset} is synthetic data.")
    plan = Plan(" ".join(steps), planned, user, item, rating or _suggested_rating(planned))
    click.echo(write(fit.system, [plan])[0].text)


def _parse_step(text: str, data: DataSummary) -> Step:
    parts = re.fullmatch(
        r"([^=]+)=(\w+)" if data.task == "review" else r"([^:=]+):([^=]+)=(\w+)", text.strip()
    )
    if not parts:
        form = "aspect=sentiment" if data.task == "review" else "aspect:opinion=sentiment"
        raise UserError(f"A step of a plan is {form}, not {text!r}.")
    aspect, *opinion, sentiment = parts.groups()
    if sentiment.lower() not in SENTIMENTS:
        raise unknown("sentiment", sentiment, SENTIMENTS)
    if data.task == "review":
        aspects = {known.casefold(): known for known in data.aspects}
        if aspect.casefold() not in aspects:
            raise unknown("aspect", aspect, data.aspects)
        aspect = aspects[aspect.casefold()]
    return Step(aspect, sentiment.lower(), *opinion)


def _suggested_rating(steps: tuple[Step, ...]) -> int:
    stars = [5 - 2 * SENTIMENTS.index(step.sentiment) for step in steps] or [3]
    return round(sum(stars) / len(stars))
