"""Scores outputs that another program made."""

from collections.abc import Sequence
from pathlib import Path

from bench.errors import UserError
from bench.examples import Output
from bench.metric import Sample
from bench.outputs import Texts, outputs_file, write_outputs
from bench.records import Record, Scores, write_record
from bench.registry import SYSTEMS
from bench.runner import Job, load_data, record_folder
from bench.scoring import Scorer, choose_metrics, outputs_hash
from bench.tables.papers import read_papers
from bench.tables.rows import REFERENCES
from bench.workspace import Workspace


def check_target(dataset: str | None, has_references: bool, name: str) -> None:
    if bool(dataset) == has_references:
        raise UserError("Give either --dataset or --references.")
    if name and not dataset:
        raise UserError("--name needs --dataset: a table row belongs to a dataset.")


def score_against_references(
    outputs: Texts, references: Texts, metrics: Sequence[str], workspace: Workspace
) -> Scores:
    chosen = choose_metrics(workspace, None, metrics)
    ours, theirs = outputs.matched_to(references)
    sample = Sample(ours, [reference.text for reference in theirs])
    return {metric.name: metric.score(sample) for metric in chosen}


def score_against_dataset(texts: Texts, job: Job, workspace: Workspace) -> tuple[Record, Path | None]:
    """When `job.system` is not empty, the result is recorded and becomes a row of that name."""
    workspace = workspace.on(job.dataset)
    titles = [
        paper.row_title(key, model)
        for paper in read_papers()
        for key in paper.systems
        for model in ("G0", "G1", "G2")
    ]
    if job.system.casefold() in map(str.casefold, [*SYSTEMS.names(workspace.settings), *titles, REFERENCES]):
        raise UserError(f"{job.system!r} is the name of a registered system or row. Give --name another.")
    data = load_data(workspace, job.dataset, job.task)
    examples = data.split(job.split)
    plans = [example.plan for example in examples]
    references = [Output(example.text) for example in examples]
    outputs, _ = texts.matched_to(
        Texts(f"{job.dataset}'s {job.split} split", references, [plan.id for plan in plans])
    )
    scorer = Scorer(choose_metrics(workspace, data.summary.task, job.metrics), data, job.split, workspace)
    record = Record(
        system=job.system,
        seed=job.seed,
        preset=workspace.settings.preset,
        protocol=workspace.settings.protocol,
        data=data.summary,
        split=job.split,
        outputs_key=outputs_hash(outputs) + data.summary.fingerprint,
        judge=scorer.judge,
        judge_findings=scorer.judge_findings,
        models={"": scorer.score(outputs)},
        references=scorer.score_references(),
    )
    if not job.system:
        return record, None
    folder = record_folder(workspace, record)
    write_outputs(outputs_file(folder, ""), plans, outputs)
    write_record(folder, record)
    return record, folder
