"""A control that only copies: what fluent text with the right labels scores, and what a leak is worth."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from bench import Output, Plan, Step, System, TrainingData
from bench.examples import labelled_sentences
from bench.hashing import stable_number
from bench.systems.template import fill_template


class Lookup(System):
    """Copies a random training sentence with the same labels, or else fills the template."""

    def fit(self, data: TrainingData, scratch: Path) -> None:
        self.sentences: dict[tuple[Step, ...], list[str]] = defaultdict(list)
        if self.task == "review":
            for sentence, step in zip(*labelled_sentences(data.train), strict=True):
                self.sentences[(step,)].append(sentence)
        else:
            for example in data.train:
                self.sentences[example.plan.steps].append(example.text)

    def generate(self, plans: Sequence[Plan]) -> list[Output]:
        return [self._copy(plan) for plan in plans]

    def _copy(self, plan: Plan) -> Output:
        wanted = [(step,) for step in plan.steps] if self.task == "review" else [plan.steps]
        sentences = []
        for place, steps in enumerate(wanted):
            choices = self.sentences.get(steps) or [fill_template(steps, self.task).text]
            sentences.append(choices[stable_number(self.seed, plan.id, place) % len(choices)])
        return Output.from_sentences(sentences)
