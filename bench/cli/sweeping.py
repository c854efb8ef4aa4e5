"""The commands for many runs, and for the disk that they fill."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import click

from bench import housekeeping
from bench.cli import options
from bench.cli.printing import megabytes, print_columns, print_json
from bench.progress import say
from bench.sweep.steps import CACHED, RECORDED, RunStep, SharedStep, Step, with_shared_steps
from bench.sweep.suites import MAX_RUNS, Request, plan_runs
from bench.workspace import Workspace

States = dict[RunStep, tuple[str, str]]


def _listed(_context: object, _option: object, given: tuple[str, ...]) -> list[str]:
    return [name.strip() for names in given for name in names.split(",") if name.strip()]


def _seeds(context: object, option: object, given: tuple[str, ...]) -> list[int]:
    seeds: list[int] = []
    for part in _listed(context, option, given):
        ends = re.fullmatch(r"(\d{1,18})(?:-(\d{1,18}))?", part)
        if not (ends and 0 < len(span := range(int(ends[1]), int(ends[2] or ends[1]) + 1)) <= MAX_RUNS):
            raise click.BadParameter(
                f"{part!r} is neither a number nor a range of up to {MAX_RUNS:,}, like 0-4."
            )
        seeds += span
    return seeds


@click.command()
@click.argument("suite", required=False)
@click.option("--systems", "--system", multiple=True, callback=_listed, help="Names with commas between.")
@click.option("--datasets", "--dataset", multiple=True, callback=_listed, help="Likewise.")
@click.option("--seeds", "--seed", multiple=True, callback=_seeds, help="As in 0,1,2 or 0-2.  [default: 0]")
@click.option("--jobs", type=click.IntRange(1, 1024), help="Runs at once.  [default: 1, or one for each GPU]")
@click.option("--slurm", is_flag=True, help="Submit each run as a job, with the settings under [slurm].")
@click.option("--dry-run", is_flag=True, help="Only show what is cached and what is left.")
@click.option("--shared-only", is_flag=True, help="Only fetch and build what the runs share.")
@options.split
@options.task
@options.metrics
@options.as_json
@options.with_workspace
def sweep(
    workspace: Workspace,
    jobs: int | None,
    slurm: bool,
    dry_run: bool,
    shared_only: bool,
    as_json: bool,
    **asked: Any,
) -> None:
    """Run a SUITE of bench.toml, or systems x datasets x seeds. It exits 1 if any run fails."""
    from bench.sweep.local import local_slots, run_locally
    from bench.sweep.slurm import on_cluster, run_on_slurm

    if slurm and jobs:
        raise click.UsageError("--jobs is for this machine; with --slurm, the cluster decides.")
    workspace = on_cluster(workspace) if slurm else workspace
    runs = plan_runs(Request(protocol=click.get_current_context().params["protocol"], **asked), workspace)
    slots = [] if slurm else local_slots(workspace, jobs)
    states = {run: run.state() for run in runs}

    def report(step: Step, fault: str | None) -> None:
        say(f"Failed: {step.title}. {fault}" if fault else f"Finished: {step.title}")
        for run in step.runs if isinstance(step, SharedStep) else [step]:
            states[run] = ("failed", fault) if fault else ("finished", "") if run is step else run.state()

    if not dry_run:
        for run in runs:
            if states[run][0] == CACHED:
                run.work()  # its record may be missing or damaged
        shared = with_shared_steps([run for run in runs if states[run][0] not in (CACHED, RECORDED)])
        if slurm:
            run_on_slurm(shared, not shared_only, report)
        else:
            run_locally(shared, not shared_only, slots, report)
    _print_states(runs, states, as_json)
    if not dry_run and any(state in ("failed", "blocked") for state, _ in states.values()):
        raise SystemExit(1)


@click.command()
@click.option("--keep-shared", is_flag=True, help="Keep the prepared data, judges and pseudo labels.")
@click.option("--dry-run", is_flag=True, help="Only show what would be freed.")
@options.with_workspace
def clean(workspace: Workspace, keep_shared: bool, dry_run: bool) -> None:
    """Free the cache: weights, checkpoints and all else that can be made again. Results stay."""
    stages = housekeeping.OWN_STAGES if keep_shared else housekeeping.ALL_STAGES
    sizes = housekeeping.cache_use(workspace.store, stages)
    if not dry_run:
        housekeeping.clean(workspace.store, stages)
    if sizes:
        print_columns((stage, megabytes(size)) for stage, size in sizes.items())
    verb = "Would free" if dry_run else "Freed"
    click.echo(f"{verb} {megabytes(sum(sizes.values()))} in {workspace.store.folder}")


def _print_states(runs: Sequence[RunStep], states: States, as_json: bool) -> None:
    rows = [
        {
            "system": run.job.system,
            "dataset": run.job.dataset,
            "protocol": run.workspace.settings.protocol,
            "seed": run.job.seed,
            **dict(zip(("state", "detail"), states[run], strict=True)),
        }
        for run in runs
    ]
    if as_json:
        print_json(rows)
        return
    print_columns((list(row.values()) for row in rows), list(rows[0]))
    counts = Counter(state for state, _ in states.values())
    click.echo("\n" + ", ".join(f"{count} {state}" for state, count in counts.items()))
