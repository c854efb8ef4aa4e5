"""Control accuracy: whether sentence i says what step i of the plan asked for."""

from typing import Any, Literal

from bench import Config, Metric, Sample, Score
from bench.metrics.judge import Judge
from bench.prepared import PreparedData
from bench.text import split_sentences


class ControlConfig(Config):
    facet: Literal["aspect", "sentiment"]


class ControlAccuracy(Metric):
    """The share of planned sentences to which an automatic judge gives the planned label."""

    tasks = ("review",)
    needs_dataset = True
    needs_references = False
    config: ControlConfig

    def prepare(self, data: PreparedData) -> None:
        self._judge = Judge(data, self.workspace)

    def judge(self) -> str:
        return self._judge.name

    def dependencies(self) -> dict[str, Any]:
        return {"judge": self._judge.artefact.key, "name": self._judge.name}

    def score(self, sample: Sample) -> Score:
        written = [
            split_sentences(output.text) if output.sentences is None else output.sentences
            for output in sample.outputs
        ]
        # A missing or blank sentence is wrong, and one past the end of the plan is only counted.
        answers = [
            (row, place, sentence)
            for row, (plan, sentences) in enumerate(zip(sample.plans, written, strict=True))
            for place, sentence in enumerate(sentences[: len(plan.steps)])
            if sentence.strip()
        ]
        hits = [[False] * len(plan.steps) for plan in sample.plans]
        facet, verdicts = self.config.facet, self._judge.label([sentence for _, _, sentence in answers])
        for (row, place, _), verdict in zip(answers, verdicts, strict=True):
            hits[row][place] = getattr(verdict, facet) == getattr(sample.plans[row].steps[place], facet)
        extra = sum(max(0, len(sentences) - len(own)) for sentences, own in zip(written, hits, strict=True))
        notes = {"missing sentences": sum(map(len, hits)) - len(answers), "extra sentences": extra}
        return Score.of_steps(hits, f"{facet}-acc|judge:{self._judge.name}", notes)
