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
        pairs = [(output.text, plan.steps) for plan, output in zip(sample.plans, sample.outputs, strict=True)]
        asked = [
            (text, step.aspect) for text, steps in pairs for step in steps if mentions(text, step.aspect)
        ]
        verdicts = dict(zip(asked, self._classifier.classify(asked), strict=True))
        hits = [
            [verdicts.get((text, step.aspect)) == step.sentiment for step in steps] for text, steps in pairs
        ]
        notes = {"missing aspects": sum(map(len, hits)) - len(asked)}
        return Score.of_steps(hits, f"acc|judge:{self._classifier.name}", notes)
