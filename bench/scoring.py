"""The score stage: which metrics apply, and their cached values."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path

from bench.config import Config
from bench.errors import UserError
from bench.examples import Output, Split, Step, Task
from bench.hashing import digest
from bench.metric import Metric, Sample, Score
from bench.outputs import read_texts
from bench.prepared import PreparedData
from bench.records import Scores
from bench.registry import METRICS
from bench.store import read_json, write_json
from bench.workspace import Workspace

ALWAYS_SHOWN = "length"


class Scoring(Config):
    text: list[str]
    review: list[str]
    sentence: list[str]


def choose_metrics(workspace: Workspace, task: Task | None, names: Sequence[str] = ()) -> list[Metric]:
    """The named metrics, or else the task's usual ones. With no task there is no dataset either."""
    scoring = Scoring.parse(workspace.settings.section("scoring"), "scoring")
    usual = [*scoring.text, *(getattr(scoring, task) if task else [])]
    metrics = [METRICS.create(name, workspace) for name in dict.fromkeys([*(names or usual), ALWAYS_SHOWN])]
    for metric in metrics:
        if task is None and metric.needs_dataset:
            raise UserError(f"{metric.name} needs the plans: give --dataset in place of --references.")
        if task is not None and task not in metric.tasks:
            raise UserError(f"{metric.name} is not a metric of the {task} task.")
    return metrics


@dataclass(frozen=True)
class Scorer:
    """Scores outputs for one split of one dataset."""

    metrics: Sequence[Metric]
    data: PreparedData
    split: Split
    workspace: Workspace

    def __post_init__(self) -> None:
        for metric in self.metrics:
            metric.prepare(self.data)

    @property
    def judge(self) -> str | None:
        return "+".join(sorted({judge for metric in self.metrics if (judge := metric.judge())})) or None

    @property
    def judge_findings(self) -> dict[str, float]:
        return {name: value for metric in self.metrics for name, value in metric.judge_findings().items()}

    def score(self, outputs: Sequence[Output]) -> Scores:
        return self._score(self.metrics, outputs)

    def score_file(self, path: Path) -> Scores:
        return self.score(read_texts(path).outputs)

    def score_references(self) -> Scores:
        references = [Output.from_sentences(example.sentences) for example in self.data.split(self.split)]
        return self._score([metric for metric in self.metrics if not metric.needs_references], references)

    def _score(self, metrics: Sequence[Metric], outputs: Sequence[Output]) -> Scores:
        @cache
        def sample() -> Sample:
            examples = self.data.split(self.split)
            return Sample(
                outputs, [example.text for example in examples], [example.plan for example in examples]
            )

        def cached(metric: Metric) -> Score:
            recipe = {
                "outputs": content,
                "data": self.data.summary.fingerprint,
                "split": self.split,
                **metric.recipe(),
            }
            artefact = self.workspace.store.get(
                "score",
                recipe,
                lambda folder: write_json(
                    folder / "score.json", asdict(score_with_subsamples(metric, sample()))
                ),
            )
            return Score(**read_json(artefact.folder / "score.json"))

        content = outputs_hash(outputs)
        return {metric.name: cached(metric) for metric in metrics}


def score_with_subsamples(metric: Metric, sample: Sample) -> Score:
    from bench.statistics.resampling import subsample_deviations

    score = metric.score(sample)
    if not metric.of_whole_set:
        return score
    moves = subsample_deviations(lambda rows: metric.score(sample.part(rows)).value, len(sample.outputs))
    return replace(score, subsamples=moves)


def outputs_hash(outputs: Sequence[Output]) -> str:
    return digest([(output.text, output.sentences) for output in outputs])


def label_accuracy(predicted: Sequence[Step], true: Sequence[Step]) -> Scores:
    """How often a classifier agrees with a dataset's labels."""
    scores = {}
    for facet in ("aspect", "sentiment"):
        hits = [
            float(getattr(ours, facet) == getattr(theirs, facet))
            for ours, theirs in zip(predicted, true, strict=True)
        ]
        signature = f"classifier against the labels|sentences:{len(hits)}"
        scores[f"{facet}-acc"] = Score.mean(hits, signature)
    return scores
