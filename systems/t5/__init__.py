"""T5 (Raffel et al., 2020)."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from bench.examples import TASKS
from bench.systems.transformer.config import FinetunedConfig, PromptedDecoding
from bench.systems.transformer.system import FinetunedSystem
from bench.training.config import Training

if TYPE_CHECKING:
    from bench.pieces import Pieces
    from bench.systems.t5.model import T5Network


class T5Decoding(PromptedDecoding):
    """Its own fields are for the sentence task."""

    review: PromptedDecoding


class T5Config(FinetunedConfig):
    review_training: Training
    decoding: T5Decoding


class T5(FinetunedSystem):
    """An encoder and a decoder, fine-tuned to write a text from its plan in words."""

    tasks = TASKS
    config: T5Config

    def build(self, pieces: "Pieces") -> "T5Network":
        from bench.systems.t5.model import T5Network

        return T5Network(self.backbone, pieces, self.config, self.task)

    def new_pieces(self, texts: Sequence[str]) -> "Pieces":
        return super().new_pieces([*texts, "generate a sentence review with rating 1 2 3 4 5 : ."])

    @property
    def training(self) -> Training:
        return self.config.review_training if self.task == "review" else self.config.training

    @property
    def decoding(self) -> PromptedDecoding:
        return self.config.decoding.review if self.task == "review" else self.config.decoding
