"""The `System` around a fine-tuned transformer. It imports torch only when there is work to do."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from bench import Example, Output, Plan, System, Task, TrainingData
from bench.datasets.pairs.pseudo_labels import PseudoLabels
from bench.hashing import stable_number
from bench.overlap import Screened
from bench.prepared import PreparedData
from bench.pretrained import Backbone, find_backbone
from bench.system import Generate
from bench.systems.transformer.config import FinetunedConfig, PromptedDecoding
from bench.training.config import Training

if TYPE_CHECKING:
    from torch import Tensor

    from bench.pieces import Pieces
    from bench.systems.transformer.finetuning import Finetuning
    from bench.systems.transformer.network import Network


class FinetunedSystem(System):
    """Learns from the pseudo-labelled sentences, and then from the labelled ones."""

    tasks: ClassVar[tuple[Task, ...]] = ("sentence",)
    shared_settings = "transformer"
    config: FinetunedConfig
    model_names: Sequence[str] = ("",)
    weights: dict[str, "dict[str, Tensor]"]
    """For each model but the last, whose weights are the network's."""

    @abstractmethod
    def build(self, pieces: "Pieces") -> "Network[Any]":
        """The network with the backbone's weights."""

    def new_pieces(self, texts: Sequence[str]) -> "Pieces":
        from bench.pieces import Pieces

        return Pieces.of(self.backbone, texts)

    def begin(self, tuning: "Finetuning") -> None:
        """Any stage before the pseudo labels."""

    @property
    def training(self) -> Training:
        return self.config.training

    @property
    def decoding(self) -> PromptedDecoding:
        return self.config.decoding

    @cached_property
    def backbone(self) -> Backbone:
        return find_backbone(self.config.backbone, self.workspace, f"systems.{self.name}.backbone")

    @cached_property
    def pseudo_labels(self) -> PseudoLabels:
        return PseudoLabels(self.workspace, self.config.pseudo_labels)

    def dependencies(self) -> dict[str, Any]:
        shared = self.pseudo_labels.recipe() if self.task == "sentence" else None
        return {"backbone": self.backbone.revision, "pseudo_labels": shared}

    def outside_texts(self, data: PreparedData) -> Mapping[str, Callable[[], Screened]]:
        if data.summary.task != "sentence":
            return {}
        pool = {"the pool for pseudo labels": lambda: self.pseudo_labels.pool}
        extractor = {"the extractor's training data": lambda: self.pseudo_labels.extractor.training}
        return extractor | (pool if self.config.pseudo_labels.sentences else {})

    def build_shared(self) -> None:
        if self.task == "sentence":
            self.pseudo_labels.findings()

    def outside_data(self) -> str | None:
        return self.pseudo_labels.origin() if self.task == "sentence" else None

    def opening_words(self) -> int:
        return self.decoding.prompt_tokens  # no word is less than a token

    def remarks(self) -> list[str]:
        skipped = self.task == "sentence" and not self.config.pseudo_labels.sentences
        return [Path(self.config.backbone).name, *["no pseudo labels"] * skipped]

    def fit(self, data: TrainingData, scratch: Path) -> Mapping[str, Any]:
        from bench.systems.transformer.finetuning import Finetuning
        from bench.training.loop import Trainer

        train, validation, extra, findings = data.train, data.validation, [], {}
        if self.task == "sentence":
            train = sample_within(train, self.config.max_labelled_words)
            validation = sample_within(validation, self.config.max_validation_words)
            train, validation = map(self.pseudo_labels.labelled, (train, validation))
            extra = self.pseudo_labels.examples()
            findings = self.pseudo_labels.findings() | {"labelled sentences": len(train)}
        learnt = [*train, *extra]
        phrases = [f"{s.aspect} is {s.opinion} {s.sentiment} ," for e in learnt for s in e.plan.steps]
        pieces = self.new_pieces([*(example.text for example in learnt), *phrases])
        trainer = Trainer(self.workspace.hardware, self.seed, scratch)
        self.network, self.weights = trainer.build("network", partial(self.build, pieces)), {}
        tuning = Finetuning(self.network, train, validation, trainer)
        self.begin(tuning)
        if extra:
            tuning.train("pseudo", self.config.pseudo_training, extra)
        watched = data.validation[: self.config.curve_plans] if self.task == "sentence" else []
        tuning.train("labelled", self.training, observe=partial(tuning.measure, watched, self.workspace))
        return {**findings, "curves": tuning.curves}

    def generate(self, plans: Sequence[Plan]) -> list[Output]:
        from bench.systems.transformer.finetuning import write

        with self.workspace.hardware.exact():
            return write(self.network, plans, self.decoding, self.seed)

    def models(self) -> Mapping[str, Generate]:
        *earlier, last = self.model_names
        return {name: partial(self._generate_as, name) for name in earlier} | {last: self.generate}

    def save(self, folder: Path) -> None:
        from bench.training.checkpoint import save_tensors

        self.network.pieces.save(folder)
        for name, weights in (self.weights | {self.model_names[-1]: self.network.state_dict()}).items():
            save_tensors(folder / f"weights{name}.safetensors", weights)

    def load(self, folder: Path) -> None:
        from bench.pieces import Pieces
        from bench.training.checkpoint import load_tensors

        self.weights = {
            name: load_tensors(folder / f"weights{name}.safetensors")[0] for name in self.model_names
        }
        self.network = self.build(Pieces.load(folder)).to(self.workspace.hardware.device).eval()
        self.network.load_state_dict(self.weights.pop(self.model_names[-1]))

    def _generate_as(self, model: str, plans: Sequence[Plan]) -> list[Output]:
        from bench.training.checkpoint import snapshot

        final = snapshot(self.network.state_dict())
        self.network.load_state_dict(self.weights[model])
        try:
            return self.generate(plans)
        finally:
            self.network.load_state_dict(final)


def sample_within(examples: Sequence[Example], words: int) -> Sequence[Example]:
    """The same sample for every system and seed. It is never empty."""
    drawn = sorted(examples, key=lambda example: stable_number("labelled", example.plan.id))
    fitting = sum(total <= words for total in accumulate(len(example.text.split()) for example in drawn))
    return drawn[: max(1, fitting)] if words and fitting < len(examples) else examples
