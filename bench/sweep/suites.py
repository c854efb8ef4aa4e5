"""Which runs a sweep is made of."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

from pydantic import Field

from bench.config import Config
from bench.errors import UserError, unknown
from bench.examples import Split, Task
from bench.registry import DATASETS, SYSTEMS
from bench.runner import Job, choose_task
from bench.scoring import choose_metrics
from bench.sweep.steps import RunStep
from bench.workspace import Workspace

MAX_RUNS = 10_000


class Grid(Config):
    systems: list[str] = Field(default_factory=list)
    datasets: list[str] = Field(default_factory=list)
    seeds: list[int] = [0]  # noqa: RUF012 (pydantic copies defaults)
    protocol: str | None = None
    task: Task | None = None


class Suite(Grid):
    also: list[Grid] = Field(default_factory=list)

    def grids(self) -> list[Grid]:
        return [self, *(self.model_copy(update=more.model_dump(exclude_unset=True)) for more in self.also)]


@dataclass(frozen=True)
class Request:
    """With a suite, the systems and datasets narrow it, and the rest replace what it says."""

    suite: str | None
    systems: Sequence[str]
    datasets: Sequence[str]
    seeds: Sequence[int]
    protocol: str | None
    task: Task | None
    split: Split
    metrics: Sequence[str]


def plan_runs(request: Request, workspace: Workspace) -> list[RunStep]:
    """Each run once, with its names and settings checked."""
    grids = list(_grids(request, workspace))
    if (count := sum(len(g.systems) * len(g.datasets) * len(g.seeds) for g in grids)) > MAX_RUNS:
        raise UserError(f"A sweep may have up to {MAX_RUNS:,} runs, and this one has {count:,}.")
    steps: dict[tuple[Job, str], RunStep] = {}
    for grid in grids:
        protocol = grid.protocol or workspace.settings.protocol
        if protocol not in (known := workspace.settings.scope_names("protocols")):
            raise unknown("protocol", protocol, known)
        ruled = replace(workspace, settings=replace(workspace.settings, protocol=protocol))
        for (system, dataset, task), seed in product(_fitting_pairs(grid, request, ruled), grid.seeds):
            job = Job(system, dataset, seed, request.split, task, tuple(request.metrics))
            steps.setdefault((job, protocol), RunStep(job, ruled.on(dataset)))
    if not steps:
        raise UserError("There is nothing to run. Name a suite, or give both --systems and --datasets.")
    # First seeds first, so that a sweep that is cut short has filled the most rows.
    return sorted(steps.values(), key=lambda step: step.job.seed)


def _grids(request: Request, workspace: Workspace) -> Iterator[Grid]:
    given = {"seeds": list(request.seeds), "protocol": request.protocol, "task": request.task}
    changes = {name: value for name, value in given.items() if value}
    asked = {"systems": list(request.systems), "datasets": list(request.datasets)}
    if request.suite is None:
        yield Grid.model_validate(asked | changes)
        return
    suites = workspace.settings.section("suites")
    if request.suite not in suites:
        raise unknown("suite", request.suite, suites)
    grids = Suite.parse(suites[request.suite], f"suites.{request.suite}").grids()
    for kind, names in asked.items():
        known = {name for grid in grids for name in getattr(grid, kind)}
        for name in sorted(set(names) - known):
            raise unknown(f"{kind.removesuffix('s')} of {request.suite}:", name, known)
    for grid in grids:
        kept = {
            kind: [n for n in getattr(grid, kind) if n in names] for kind, names in asked.items() if names
        }
        yield grid.model_copy(update=changes | kept)


def _fitting_pairs(grid: Grid, request: Request, workspace: Workspace) -> Iterator[tuple[str, str, Task]]:
    """A system skips the datasets of another task, unless that leaves it none."""
    settings = workspace.settings
    offered = {name: set(DATASETS.load(name, settings).tasks) for name in grid.datasets}
    for system in grid.systems:
        served = {task for task in SYSTEMS.load(system, settings).tasks if grid.task in (None, task)}
        for dataset in [name for name in offered if offered[name] & served] or grid.datasets:
            task = choose_task(settings, dataset, system, grid.task)
            SYSTEMS.configure(system, workspace.on(dataset).settings)
            choose_metrics(workspace.on(dataset), task, request.metrics)
            yield system, dataset, task
