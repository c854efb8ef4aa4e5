"""The `System` around recurrent networks. It imports torch only when there is work to do."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench import Output, Plan, System, TrainingData
from bench.hashing import stable_number
from bench.progress import track
from bench.store import read_json, write_json
from bench.systems.recurrent.config import LayeredConfig, RecurrentConfig
from bench.systems.recurrent.vocabulary import Vocabulary

if TYPE_CHECKING:
    from bench.systems.recurrent.network import ReviewNetwork
    from bench.systems.recurrent.whole_review import WholeReviewNetwork
    from bench.training.loop import Trainer


class RecurrentSystem(System):
    tasks = ("review",)
    shared_settings = "recurrent"
    config: RecurrentConfig

    @abstractmethod
    def build(self) -> "ReviewNetwork":
        """The untrained network, sized by `self.vocabulary`."""

    @abstractmethod
    def train(self, data: TrainingData, trainer: "Trainer") -> Mapping[str, Any]:
        """Train `self.network`, and return the findings."""

    def fit(self, data: TrainingData, scratch: Path) -> Mapping[str, Any]:
        from bench.training.loop import Trainer

        trainer = Trainer(self.workspace.hardware, self.seed, scratch)
        self.vocabulary = Vocabulary.learn(data, self.config.min_word_count, self.config.max_words)
        self.prepare(data)
        self.network = trainer.build("network", self.build)
        return self.train(data, trainer)

    def prepare(self, data: TrainingData) -> None:
        """Learn anything else that the network's sizes depend on."""

    def generate(self, plans: Sequence[Plan]) -> list[Output]:
        return self.write(self.network, plans)

    def write(self, network: "ReviewNetwork", plans: Sequence[Plan]) -> list[Output]:
        decoding, outputs = self.config.decoding, []
        for start in track("Generating", range(0, len(plans), decoding.batch_size)):
            batch = plans[start : start + decoding.batch_size]
            seeds = [stable_number(self.seed, plan.id) for plan in batch]
            with self.workspace.hardware.exact():
                written = network.write(self.vocabulary.encode_plans(batch), decoding, seeds)
            outputs += [Output.from_sentences(map(self.vocabulary.text, review)) for review in written]
        return outputs

    def save(self, folder: Path) -> None:
        from bench.training.checkpoint import save_tensors

        write_json(folder / "vocabulary.json", asdict(self.vocabulary))
        save_tensors(folder / "weights.safetensors", self.network.state_dict())

    def load(self, folder: Path) -> None:
        from bench.training.checkpoint import load_tensors

        self.vocabulary = Vocabulary(**read_json(folder / "vocabulary.json"))
        self.network = self.build().to(self.workspace.hardware.device).eval()
        self.network.load_state_dict(load_tensors(folder / "weights.safetensors")[0])


class WholeReviewSystem(RecurrentSystem):
    """Learns from all the reviews, labelled or not, and is never told what each sentence should say."""

    uses_plan = False
    config: LayeredConfig
    network: "WholeReviewNetwork"

    def train(self, data: TrainingData, trainer: "Trainer") -> Mapping[str, Any]:
        from bench.systems.recurrent.network import likelihood

        reviews, validation = map(self.vocabulary.encode, ([*data.train, *data.pool], data.validation))
        objective = likelihood(self.network.loss, reviews, validation, self.network.rate_scales(self.config))
        return {"curves": {"words": trainer.train("words", self.network, objective, self.config.training)}}
