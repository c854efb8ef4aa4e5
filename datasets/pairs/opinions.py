"""Gives each aspect of a corpus without opinions one to write, as AlSeCond's authors did for MAMS."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from bench import Example, Step
from bench.hashing import stable_number

# The authors' words for an aspect that was never seen with the sentiment.
GENERAL = {
    "positive": ["above average", "good", "great", "not bad", "wonderful"],
    "neutral": ["average", "nothing special", "so-so"],
    "negative": ["awful", "below average", "disgusting", "horrible"],
}


class OpinionTables:
    """The first table that has the aspect is used. A draw never depends on the text."""

    def __init__(self, sources: Iterable[Sequence[Step]], seed: int) -> None:
        self.seed = seed
        self.opinions: dict[str, dict[str, set[str]]] = {}
        for steps in sources:
            table: dict[str, dict[str, set[str]]] = {}
            for step in steps:
                table.setdefault(step.aspect.lower(), {}).setdefault(step.sentiment, set()).add(
                    step.opinion.lower()
                )
            self.opinions = table | self.opinions

    def fill(self, example: Example) -> Example:
        steps = []
        for place, step in enumerate(example.plan.steps):
            known = self.opinions[self._nearest(step.aspect.lower())]
            choices = sorted(known.get(step.sentiment, GENERAL[step.sentiment]))
            drawn = choices[stable_number(self.seed, example.plan.id, place) % len(choices)]
            steps.append(replace(step, opinion=drawn))
        return replace(example, plan=replace(example.plan, steps=tuple(steps)))

    def _nearest(self, aspect: str) -> str:
        from rapidfuzz.distance.Levenshtein import distance

        if aspect in self.opinions:
            return aspect
        return min(self.opinions, key=lambda known: (distance(aspect, known), known))
