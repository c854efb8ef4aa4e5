"""C2F, the coarse-to-fine generator (Li et al., 2019)."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bench import TrainingData
from bench.hashing import stable_number
from bench.store import read_json, write_json
from bench.systems.c2f.config import C2FConfig
from bench.systems.c2f.sketches import Sketcher, part_of_speech
from bench.systems.c2f.topics import fit_topics
from bench.systems.recurrent.reviews import Reviews, Sequences
from bench.systems.recurrent.system import RecurrentSystem
from bench.systems.recurrent.vocabulary import SPECIAL_WORDS

if TYPE_CHECKING:
    from bench.systems.c2f.model import CoarseToFine
    from bench.training.loop import Trainer

_TOPICAL_TAGS = ("NN", "JJ", "VB")  # in place of a list of stop words
_AUXILIARIES = "'m 're 's 've am are be been did do does had has have i is was were".split()  # noqa: SIM905


class C2F(RecurrentSystem):
    """Writes topics, then a part-of-speech sketch for each, then the words (Li et al., 2019)."""

    uses_plan = False
    config: C2FConfig
    network: "CoarseToFine"

    def prepare(self, data: TrainingData) -> None:
        config, words = self.config, self.vocabulary.words
        self.reviews = reviews = self.vocabulary.encode([*data.train, *data.pool])
        tags = part_of_speech(words)
        self.is_topical = np.array(
            [
                tag.startswith(_TOPICAL_TAGS) and word not in (*SPECIAL_WORDS, *_AUXILIARIES)
                for word, tag in zip(words, tags, strict=True)
            ]
        )
        authors, seed = reviews.attributes[reviews.owners, 0], stable_number(self.seed, "topics")
        self.topic_model = fit_topics(
            self._content(reviews), authors, len(words), config.topics, config.gibbs_sweeps, seed
        )
        topic_words = self.topic_model.top_words(config.topic_words)
        self.sketcher = Sketcher.learn(
            reviews.words, tags, topic_words, config.kept_words, config.kept_ngrams
        )

    def build(self) -> "CoarseToFine":
        from bench.systems.c2f.model import CoarseToFine

        return CoarseToFine(self.vocabulary, self.config, self.sketcher)

    def train(self, data: TrainingData, trainer: "Trainer") -> Mapping[str, Any]:
        from bench.systems.recurrent.network import likelihood

        reviews, validation = (
            self._annotate(self.reviews),
            self._annotate(self.vocabulary.encode(data.validation)),
        )
        curves = {}
        for name, stage, training in (
            ("topics", self.network.topics, self.config.topic_training),
            ("sketches", self.network.sketches, self.config.training),
            ("words", self.network.words, self.config.training),
        ):
            objective = likelihood(stage.loss, reviews, validation, stage.rate_scales(self.config))
            curves[name] = trainer.train(name, stage, objective, training)
        return {"curves": curves}

    def save(self, folder: Path) -> None:
        super().save(folder)
        write_json(folder / "sketcher.json", asdict(self.sketcher))

    def load(self, folder: Path) -> None:
        self.sketcher = Sketcher(**read_json(folder / "sketcher.json"))
        super().load(folder)

    def _content(self, reviews: Reviews) -> Sequences:
        kept = self.is_topical[reviews.words.values]
        return Sequences(
            reviews.words.values[kept], np.add.reduceat(kept.astype(np.int64), reviews.words.starts)
        )

    def _annotate(self, reviews: Reviews) -> Reviews:
        """Units in place of words, and learnt topics in place of any labels."""
        topics = self.topic_model.likeliest(self._content(reviews))
        return replace(reviews, labels=topics[:, None], words=self.sketcher.merge(reviews.words))
