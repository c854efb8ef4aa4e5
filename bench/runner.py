"""data -> fit -> generate -> score -> record."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from bench.config import differences
from bench.errors import UserError
from bench.examples import Split, Task
from bench.fitting import Fit
from bench.hashing import digest
from bench.metric import Metric
from bench.outputs import file_name, outputs_file
from bench.prepared import PreparedData, prepare
from bench.records import Record, write_record
from bench.registry import DATASETS, SYSTEMS
from bench.scoring import Scorer, choose_metrics
from bench.settings import Settings
from bench.store import NotCached, atomic, read_json
from bench.tickets import Ticket
from bench.workspace import Workspace


@dataclass(frozen=True)
class Job:
    system: str
    dataset: str
    seed: int = 0
    split: Split = "test"
    task: Task | None = None
    metrics: Sequence[str] = ()


@dataclass(frozen=True)
class Run:
    """A job whose settings have been checked, and whose data is prepared."""

    job: Job
    fit: Fit
    metrics: list[Metric]

    @classmethod
    def of(cls, job: Job, workspace: Workspace) -> Self:
        # Every fault that the user can mend must show before the long work starts.
        workspace = workspace.on(job.dataset)
        task = choose_task(workspace.settings, job.dataset, job.system, job.task)
        SYSTEMS.configure(job.system, workspace.settings)
        metrics = choose_metrics(workspace, task, job.metrics)
        workspace.hardware  # noqa: B018
        fit = Fit(job.system, load_data(workspace, job.dataset, task), job.seed, workspace)
        workspace.check_results_folder()
        fit.new_system().dependencies()
        return cls(job, fit, metrics)

    def scorer(self) -> Scorer:
        """This trains any judge."""
        return Scorer(self.metrics, self.fit.data, self.job.split, self.fit.workspace)

    def measure(self) -> tuple[Record, list[Path]]:
        """The record, and the files of outputs in the cache."""
        job, fit, system, scorer = self.job, self.fit, self.fit.new_system(), self.scorer()
        settings, hardware = fit.workspace.settings, fit.workspace.hardware
        references = scorer.score_references()
        generated = fit.outputs(job.split)
        index = read_json(generated.folder / "index.json")
        files = {model: outputs_file(generated.folder, model) for model in index["models"]}
        record = Record(
            system=job.system,
            uses_plan=system.uses_plan,
            remarks=system.remarks() + ["given the reference's opening"] * bool(system.opening_words()),
            settings=system.config.model_dump(mode="json"),
            overrides=_overrides(job.system, settings),
            seed=job.seed,
            preset=settings.preset,
            protocol=settings.protocol,
            data=fit.data.summary,
            split=job.split,
            outputs_key=generated.key,
            outside_data=system.outside_data(),
            judge=scorer.judge,
            judge_findings=scorer.judge_findings,
            models={model: scorer.score_file(file) for model, file in files.items()},
            classifiers=index["classifiers"],
            references=references,
            findings=read_json(fit.artefact.folder / "findings.json"),
            device=hardware.name,
            precision=hardware.precision,
            seconds={"fit": fit.artefact.about["seconds"], "generate": generated.about["seconds"]},
            peak_memory_mb=fit.artefact.about["peak_memory_mb"],
        )
        return record, list(files.values())

    def finish(self) -> tuple[Record, Path]:
        record, files = self.measure()
        folder = record_folder(self.fit.workspace, record)
        for file in files:
            with atomic(folder / file.name) as temporary:
                shutil.copyfile(file, temporary)
        write_record(folder, record)
        return record, folder


def run(job: Job, workspace: Workspace) -> tuple[Record, Path]:
    """Do whatever is not cached, and return the record and the folder that holds it and the outputs."""
    ticket = Ticket(job.system, job.dataset, job.seed, job.split, workspace)
    with suppress(NotCached):
        finished = Run.of(job, workspace.cached_only()).finish()
        ticket.discard()
        return finished
    with ticket.held(), workspace.on(job.dataset).threads():
        checked = Run.of(job, workspace)
        ticket.write(fit=checked.fit.place.key)
        return checked.finish()


def choose_task(
    settings: Settings, dataset: str, system: str | None = None, asked: Task | None = None
) -> Task:
    offered = DATASETS.load(dataset, settings).tasks
    if asked is not None and asked not in offered:
        raise UserError(f"{dataset} has no {asked} task.")
    wanted = (asked,) if asked else offered
    if system is None:
        return wanted[0]
    served = SYSTEMS.load(system, settings).tasks
    for task in wanted:
        if task in served:
            return task
    systems = [name for name, plugin in SYSTEMS.loadable(settings).items() if set(plugin.tasks) & set(wanted)]
    datasets = [
        name for name, plugin in DATASETS.loadable(settings).items() if set(plugin.tasks) & set(served)
    ]
    raise UserError(
        f"{system} does not do the {wanted[0]} task of {dataset}. Systems that do: {', '.join(systems)}. "
        f"Datasets for {system}: {', '.join(datasets)}."
    )


def load_data(workspace: Workspace, dataset: str, task: Task | None = None) -> PreparedData:
    return prepare(DATASETS.create(dataset, workspace), choose_task(workspace.settings, dataset, asked=task))


def record_folder(workspace: Workspace, record: Record) -> Path:
    """Only a repeat of the very same run and scoring gets the same folder, so nothing is overwritten."""
    signatures = {name: score.signature for name, score in record.scores.items()}
    key = digest(
        [record.system, record.data.name, record.outputs_key, record.split, record.judge, signatures]
    )
    run_name = file_name(f"{record.preset}-{record.protocol}-seed{record.seed}-{key[:10]}")
    return system_folder(workspace, record.data.name, record.system) / run_name


def system_folder(workspace: Workspace, dataset: str, system: str) -> Path:
    return workspace.results_folder / "runs" / file_name(dataset) / file_name(system)


def _overrides(system: str, settings: Settings) -> dict[str, Any]:
    """Against the packaged settings for a built-in system, and against the user's file for their own."""
    built_in = system in settings.packaged().section("systems")
    base = {}
    with suppress(UserError):
        usual = settings.packaged() if built_in else replace(settings, overrides={})
        base = SYSTEMS.configure(system, usual).model_dump(mode="json")
    return differences(SYSTEMS.configure(system, settings).model_dump(mode="json"), base)
