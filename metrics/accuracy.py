"""Sentiment accuracy in the sentence task, by an external classifier."""

from collections.abc import Callable, Mapping
from typing import Any

from bench import Metric, Sample, Score
from bench.metrics.capsnet import ExternalClassifier
from bench.overlap import Screened
from bench.phrases import mentions
from bench.prepared import PreparedData


class SentimentAccuracy(Metric):
    """The share of pairs whose aspect appears and gets the planned sentiment. Counts: hits, and pairs."""

    tasks = ("sentence",)
    needs_dataset = True
    needs_references = False

    def prepare(self, data: PreparedData) -> None:
        self._classifier = ExternalClassifier(self.workspace)
        self._findings = self._classifier.findings()

    def judge(self) -> str:
        return self._classifier.name

    def judge_findings(self) -> dict[str, float]:
        return self._findings

    def dependencies(self) -> dict[str, Any]:
        return {"judge": self._classifier.artefact.key, "name": self._classifier.name}

    def outside_texts(self, data: PreparedData) -> Mapping[str, Callable[[], Screened]]:
        return {"the classifier's training data": lambda: ExternalClassifier(self.workspace).training}

    def score(self, sample: Sample) -> Score:
        asked = [
            (row, output.text, step)
            for row, (plan, output) in enumerate(zip(sample.plans, sample.outputs, strict=True))
            for step in plan.steps
            if mentions(output.text, step.aspect)
        ]
        counts = [[0.0, float(len(plan.steps))] for plan in sample.plans]
        verdicts = self._classifier.classify([(text, step.aspect) for _, text, step in asked])
        for (row, _, step), verdict in zip(asked, verdicts, strict=True):
            counts[row][0] += verdict == step.sentiment
        hits, planned = map(sum, zip(*counts, strict=True))
        notes = {"missing aspects": int(planned) - len(asked)}
        return Score(hits / planned, f"acc|judge:{self._classifier.name}", counts, notes)
