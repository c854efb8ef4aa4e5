"""Labels sentences with no annotated corpus: from a few examples, pretrained encoders and rated reviews."""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from bench import SENTIMENTS, Config, Example, Step, UserError
from bench.datasets.reviews.config import AspectExamples
from bench.hashing import stable_number
from bench.pretrained import find_backbone
from bench.progress import say
from bench.source import source_hash
from bench.workspace import Workspace


class LabellerConfig(Config):
    encoders: list[str] = Field(min_length=1)
    reviews: PositiveInt
    """How many reviews of the corpus it learns from, as even over the ratings as can be."""
    rounds: NonNegativeInt
    word_weight: NonNegativeFloat
    rating_weight: NonNegativeFloat


class Labeller:
    def __init__(self, workspace: Workspace, dataset: str, aspects: Mapping[str, AspectExamples]) -> None:
        self.workspace, self.aspects = workspace, list(aspects)
        self.examples = [
            (sentence, aspect, sentiment)
            for aspect, examples in enumerate(aspects.values())
            for sentiment, name in enumerate(SENTIMENTS)
            for sentence in getattr(examples, name)
        ]
        for column, names in ((1, self.aspects), (2, SENTIMENTS)):
            shown = {example[column] for example in self.examples}
            if lacking := [name for index, name in enumerate(names) if index not in shown]:
                raise UserError(
                    f"The labeller needs an example sentence for {', '.join(lacking)}, "
                    f"under [datasets.{dataset}.aspects]."
                )
        self.config = LabellerConfig.parse(workspace.settings.section("labeller"), "labeller")
        self.backbones = [
            find_backbone(name, workspace, "labeller.encoders") for name in self.config.encoders
        ]

    def recipe(self) -> dict[str, Any]:
        return {
            "source": source_hash(Labeller),
            "settings": self.config.model_dump(mode="json", exclude={"encoders"}),
            "revisions": [backbone.revision for backbone in self.backbones],
            "examples": self.examples,
        }

    def label(self, sentences: Sequence[str], corpus: Iterable[Example], corpus_key: object) -> list[Step]:
        """`corpus` is read only the first time that the labeller is asked for with this key."""
        from bench.datasets.reviews.self_training import LabellerModel
        from bench.training.checkpoint import load_tensors, save_tensors

        def learn(folder: Path) -> None:
            say("Training the labeller")
            model.learn(self.examples, even_over_ratings(corpus, self.config.reviews), self.config)
            save_tensors(folder / "weights.safetensors", model.learnt)

        # Always in fp32, so that two machines differ by rounding at most.
        with self.workspace.hardware.exact():
            model = LabellerModel(self.backbones, self.workspace.hardware.device)
            artefact = self.workspace.store.get("labeller", {**self.recipe(), "corpus": corpus_key}, learn)
            model.learnt = load_tensors(artefact.folder / "weights.safetensors")[0]
            labels = model.predict(sentences) if sentences else []
        return [Step(self.aspects[aspect], SENTIMENTS[sentiment]) for aspect, sentiment in labels]


def even_over_ratings(reviews: Iterable[Example], most: int) -> list[Example]:
    """Most reviews are favourable, and the labeller must see the others too."""
    by_rating: dict[int, list[tuple[int, int, Example]]] = {}
    for row, review in enumerate(reviews):
        heap = by_rating.setdefault(review.plan.rating or 0, [])
        push = heapq.heappush if len(heap) < most else heapq.heappushpop
        push(heap, (stable_number("labeller", review.plan.id), row, review))
    in_turn = chain.from_iterable(
        zip_longest(*(sorted(by_rating[rating], reverse=True) for rating in sorted(by_rating)))
    )
    return [review for _, _, review in islice(filter(None, in_turn), most)]
