"""data -> fit -> generate -> score -> record."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bench.config import differences
from bench.errors import UserError
from bench.examples import Split, Task
from bench.fitting import Fit
from bench.hashing import digest
from bench.outputs import file_name, outputs_file
from bench.prepared import PreparedData, prepare
from bench.records import Record, write_record
from bench.registry import DATASETS, SYSTEMS
from bench.scoring import Scorer, choose_metrics
from bench.settings import Settings
from bench.store import NotCached, atomic, read_json
from bench.workspace import Workspace


@dataclass(frozen=True)
class Job:
    system: str
    dataset: str
    seed: int = 0
    split: Split = "test"
    task: Task | None = None
    metrics: Sequence[str] = ()


def run(job: Job, workspace: Workspace) -> tuple[Record, Path]:
    """Do whatever is not cached, and return the record and the folder that holds it and the outputs."""
    workspace = workspace.on(job.dataset)
    with suppress(NotCached):
        return _run(job, workspace.cached_only())
    return _run(job, workspace)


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
    return (
        workspace.results_folder / "runs" / file_name(record.data.name) / file_name(record.system) / run_name
    )


def _run(job: Job, workspace: Workspace) -> tuple[Record, Path]:
    # Every fault that the user can mend must show before the long work starts.
    settings = workspace.settings
    task = choose_task(settings, job.dataset, job.system, job.task)
    SYSTEMS.configure(job.system, settings)
    metrics = choose_metrics(workspace, task, job.metrics)
    hardware = workspace.hardware
    data = load_data(workspace, job.dataset, task)
    workspace.check_results_folder()
    fit = Fit(job.system, data, job.seed, workspace)
    system = fit.new_system()
    system.dependencies()
    scorer = Scorer(metrics, data, job.split, workspace)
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
        data=data.summary,
        split=job.split,
        outputs_key=generated.key,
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
    folder = record_folder(workspace, record)
    for file in files.values():
        with atomic(folder / file.name) as temporary:
            shutil.copyfile(file, temporary)
    write_record(folder, record)
    return record, folder


def _overrides(system: str, settings: Settings) -> dict[str, Any]:
    """Against the packaged settings for a built-in system, and against the user's file for their own."""
    built_in = system in settings.packaged().section("systems")
    base = {}
    with suppress(UserError):
        usual = settings.packaged() if built_in else replace(settings, overrides={})
        base = SYSTEMS.configure(system, usual).model_dump(mode="json")
    return differences(SYSTEMS.configure(system, settings).model_dump(mode="json"), base)
