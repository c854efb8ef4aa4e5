"""Whether an output holds the phrases that it was asked for."""

from typing import Literal

from pydantic import Field

from bench import Config, Metric, Sample, Score
from bench.phrases import mentions


class CoverageConfig(Config):
    phrases: list[Literal["aspect", "opinion"]] = Field(min_length=1)


class Coverage(Metric):
    """The share of pairs whose phrases appear as whole words. Counts: pairs covered, and all pairs."""

    tasks = ("sentence",)
    needs_dataset = True
    needs_references = False
    config: CoverageConfig
    matching = "whole-words"

    def holds(self, text: str, phrase: str) -> bool:
        return mentions(text, phrase)

    def score(self, sample: Sample) -> Score:
        phrases = self.config.phrases
        hits = [
            [all(self.holds(output.text, getattr(step, kind)) for kind in phrases) for step in plan.steps]
            for plan, output in zip(sample.plans, sample.outputs, strict=True)
        ]
        return Score.of_steps(hits, f"coverage|phrases:{'+'.join(phrases)}|match:{self.matching}")
