"""The pieces of a sweep. Each pickles, and can be done again at no cost in any process."""

import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from bench import runner
from bench.errors import UserError, explain
from bench.outputs import file_name
from bench.process import tune_process
from bench.progress import say
from bench.records import read_records
from bench.runner import Job, Run
from bench.store import NotCached
from bench.workspace import Workspace

CACHED, RECORDED = "cached", "recorded"


@dataclass(frozen=True, eq=False)
class RunStep:
    job: Job
    workspace: Workspace

    @property
    def title(self) -> str:
        job = self.job
        return f"{job.system} on {job.dataset}, {self.workspace.settings.protocol}, seed {job.seed}"

    def state(self) -> tuple[str, str]:
        """`cached`, `recorded`, `left` or `blocked`, and a detail. It starts no work."""
        try:
            run = Run.of(self.job, self.workspace.cached_only())
            if _only_recorded(run):
                return RECORDED, "its weights are no longer in the cache"
            if run.fit.place.partial.exists():
                return "left", "from the middle of fit"
            run.fit.outputs(self.job.split)  # first, so that the detail names the earliest stage
            run.measure()
        except NotCached as missing:
            return "left", "" if missing.args[0] == "hardware" else f"from {missing}"
        except UserError as error:
            return "blocked", str(error)
        return CACHED, ""

    def work(self) -> None:
        if self.state()[0] != RECORDED:
            runner.run(self.job, self.workspace)


@dataclass(frozen=True, eq=False)
class SharedStep:
    """The data, judges and pseudo labels that some runs have in common."""

    runs: list[RunStep] = field(default_factory=list)

    @property
    def job(self) -> Job:
        return self.runs[0].job

    @property
    def workspace(self) -> Workspace:
        return self.runs[0].workspace

    @property
    def title(self) -> str:
        return f"shared {self.job.task} stages of {self.job.dataset}, {self.workspace.settings.protocol}"

    def work(self) -> None:
        with self.workspace.threads():
            self.workspace.hardware  # noqa: B018 (so that `state` knows this machine)
            runner.load_data(self.workspace, self.job.dataset, self.job.task)
            needed = {}
            for step in self.runs:
                with suppress(UserError):  # one system's fault is for its own run to report
                    if not _only_recorded(run := Run.of(step.job, self.workspace)):
                        needed[step.job.system] = run
            if needed:
                next(iter(needed.values())).scorer().score_references()
            for run in needed.values():
                with suppress(UserError):
                    run.fit.new_system().build_shared()


Step = RunStep | SharedStep
Report = Callable[[Step, str | None], None]
"""Told of each step as it ends, with what went wrong if it failed."""


def with_shared_steps(runs: Sequence[RunStep]) -> list[SharedStep]:
    shared: dict[object, SharedStep] = {}
    for run in runs:
        key = run.job.dataset, run.job.task, run.workspace.settings.protocol
        shared.setdefault(key, SharedStep()).runs.append(run)
    return list(shared.values())


def attempt(step: Step) -> str | None:
    """In a process of the step's own. Returns what went wrong."""
    tune_process()
    try:
        step.work()
    except Exception as error:
        message = explain(error)
        with suppress(OSError):  # the log may be on the disk that is full
            say(f"Error: {message}" if message else traceback.format_exc())
        return message or f"{type(error).__name__}: {error}"
    return None


def log_folder(step: Step) -> Path:
    name = file_name(f"{step.workspace.settings.preset} {step.title}")
    return step.workspace.results_folder / "logs" / name


def _only_recorded(run: Run) -> bool:
    """Whether the results hold this very run, though the cache has been freed since."""
    job, workspace = run.job, run.fit.workspace
    outputs = workspace.store.locate("generate", run.fit.outputs_recipe(job.split))
    if outputs.is_whole() and run.fit.place.is_whole():
        return False
    records = read_records(runner.system_folder(workspace, job.dataset, job.system)).values()
    wanted = {metric.name for metric in run.metrics}
    return any(record.outputs_key == outputs.key and wanted <= set(record.scores) for record in records)
