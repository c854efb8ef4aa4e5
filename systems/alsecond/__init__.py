"""AlSeCond, the aspect-level sentiment conditioner. Equation numbers in this folder are its paper's."""

from typing import TYPE_CHECKING

from bench.systems.alsecond.config import AlSeCondConfig
from bench.systems.transformer.system import FinetunedSystem

if TYPE_CHECKING:
    from bench.pieces import Pieces
    from bench.systems.alsecond.model import HintedGPT2
    from bench.systems.transformer.finetuning import Finetuning


class AlSeCond(FinetunedSystem):
    """GPT-2 with the pairs as a prefix, a query hint in every layer, and a sentiment-control loss."""

    config: AlSeCondConfig
    model_names = ("G0", "G1")

    def build(self, pieces: "Pieces") -> "HintedGPT2":
        from bench.systems.alsecond.model import HintedGPT2

        return HintedGPT2(self.backbone, pieces, self.config)

    def begin(self, tuning: "Finetuning") -> None:
        from bench.training.checkpoint import snapshot

        tuning.train("G0", self.config.first_training)
        self.weights["G0"] = snapshot(self.network.state_dict())
