"""ASRG (Chen et al., AAAI 2021). Equation numbers in this folder are the paper's."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from bench import Step, TrainingData
from bench.system import Classify, Generate
from bench.systems.asrg.config import ASRGConfig
from bench.systems.recurrent.system import RecurrentSystem

if TYPE_CHECKING:
    from bench.systems.asrg.classifier import Classifier
    from bench.systems.asrg.mutual_learning import Ensemble
    from bench.training.loop import Trainer


class ASRG(RecurrentSystem):
    """A generator and a classifier that teach each other on unlabelled reviews (Chen et al., 2021)."""

    config: ASRGConfig
    network: "Ensemble"

    def build(self) -> "Ensemble":
        from bench.systems.asrg.mutual_learning import Ensemble

        return Ensemble(self.vocabulary, self.config)

    def train(self, data: TrainingData, trainer: "Trainer") -> Mapping[str, Any]:
        from bench.systems.asrg.mutual_learning import MutualLearning

        train, validation, pool = map(self.vocabulary.encode, (data.train, data.validation, data.pool))
        return MutualLearning(self.network, train, validation, pool, self.config, trainer).run()

    def models(self) -> Mapping[str, Generate]:
        return {
            f"G{step}": partial(self.write, network) for step, network in enumerate(self.network.generators)
        }

    def classifiers(self) -> Mapping[str, Classify]:
        return {
            f"C{step}": partial(self._classify, model) for step, model in enumerate(self.network.classifiers)
        }

    def _classify(self, classifier: "Classifier", sentences: Sequence[str]) -> list[Step]:
        with self.workspace.hardware.exact():
            labels, _ = classifier.predict(self.vocabulary.encode_sentences(sentences))
        return [self.vocabulary.step(aspect, sentiment) for aspect, sentiment in labels]
