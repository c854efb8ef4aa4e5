"""HRGM (Zang and Wan, 2017), reconstructed from its abstract and from the ASRG paper's account of it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pydantic import PositiveFloat

from bench import TrainingData
from bench.systems.recurrent.config import RecurrentConfig
from bench.systems.recurrent.system import RecurrentSystem
from bench.training.config import Training

if TYPE_CHECKING:
    from bench.systems.hrgm.model import HierarchicalNetwork
    from bench.training.loop import Trainer


class HRGMConfig(RecurrentConfig):
    labelled_training: Training
    """For the fine-tuning that follows the passes over the pool."""
    label_rate_scale: PositiveFloat
    """How much faster the label embeddings learn then: the pool left them untrained."""


class HRGM(RecurrentSystem):
    """A sentence LSTM over the plan that starts a word LSTM (Zang and Wan, 2017; a reconstruction)."""

    config: HRGMConfig
    network: "HierarchicalNetwork"

    def build(self) -> "HierarchicalNetwork":
        from bench.systems.hrgm.model import HierarchicalNetwork

        return HierarchicalNetwork(self.vocabulary, self.config)

    def train(self, data: TrainingData, trainer: "Trainer") -> Mapping[str, Any]:
        from bench.systems.recurrent.network import likelihood

        network, encode, curves = self.network, self.vocabulary.encode, {}
        scales = network.rate_scales(self.config)
        if data.pool:
            # No pseudo labels: those are ASRG's contribution. The pool is read with the unknown label.
            unlabelled = [replace(review, plan=replace(review.plan, steps=())) for review in data.validation]
            objective = likelihood(network.loss, encode(data.pool), encode(unlabelled), scales)
            curves["pool"] = trainer.train("pool", network, objective, self.config.training)
            network.start_labels_from_unknown()
        scales = scales | dict.fromkeys(network.LABEL_TABLES, self.config.label_rate_scale)
        objective = likelihood(network.loss, encode(data.train), encode(data.validation), scales)
        curves["labelled"] = trainer.train("labelled", network, objective, self.config.labelled_training)
        return {"curves": curves}
