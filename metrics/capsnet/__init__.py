"""The external classifier, CapsNet-BERT (Jiang et al., 2019). It is trained once, apart from any system."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field, PositiveFloat, PositiveInt

from bench import SENTIMENTS, Config
from bench.datasets.pairs.held_out import held_out_texts
from bench.hashing import digest
from bench.overlap import Screened, screen
from bench.pretrained import Backbone, find_backbone
from bench.runner import load_data
from bench.settings import DEFAULT_PROTOCOL
from bench.source import source_hash
from bench.store import Artefact, read_json, write_json
from bench.training.config import Training
from bench.workspace import Workspace

if TYPE_CHECKING:
    from bench.metrics.capsnet.model import CapsNet


class ClassifierConfig(Config):
    dataset: str
    encoder: str
    append_aspect: bool
    """As published: BERT reads the sentence with each aspect after it. Or else once, for all its aspects."""
    capsule_size: PositiveInt
    dropout: float = Field(ge=0, lt=1)
    head_rate_scale: PositiveFloat
    seed: int
    training: Training


class ExternalClassifier:
    def __init__(self, workspace: Workspace) -> None:
        # One classifier serves both protocols, so it never learns from a held-out text.
        self.workspace = replace(workspace, settings=replace(workspace.settings, protocol=DEFAULT_PROTOCOL))
        self.config = ClassifierConfig.parse(workspace.settings.section("classifier"), "classifier")
        self.data = load_data(self.workspace.on(self.config.dataset), self.config.dataset, "sentence")

    @cached_property
    def training(self) -> Screened:
        return screen(self.data.split("train"), held_out_texts(self.workspace))

    @cached_property
    def name(self) -> str:
        """The same wherever the recipe is the same, whatever the hardware."""
        return f"capsnet-{Path(self.config.encoder).name}:{digest(self._recipe)[:6]}"

    @cached_property
    def artefact(self) -> Artefact:
        kept = digest([example.plan.id for example in self.training.examples])
        learns_from = {
            "data": [self.data.summary.fingerprint, kept],
            "hardware": self.workspace.hardware.recipe,
        }
        return self.workspace.store.get("judge", self._recipe | learns_from, self._train)

    def findings(self) -> dict[str, float]:
        findings: dict[str, float] = read_json(self.artefact.folder / "findings.json")
        return findings | {"held-out texts removed from its training": self.training.overlap}

    def classify(self, questions: Sequence[tuple[str, str]]) -> list[str]:
        """The sentiment of each text towards its aspect."""
        with self.workspace.hardware.exact():
            return [SENTIMENTS[label] for label in self._model.predict(questions)]

    @cached_property
    def _backbone(self) -> Backbone:
        return find_backbone(self.config.encoder, self.workspace, "classifier.encoder")

    @cached_property
    def _recipe(self) -> dict[str, object]:
        return {
            "settings": self.config.model_dump(mode="json", exclude={"encoder"}),
            "revision": self._backbone.revision,
            "source": source_hash(ExternalClassifier),
        }

    @cached_property
    def _model(self) -> "CapsNet":
        from bench.metrics.capsnet.training import load_classifier

        return load_classifier(self.artefact.folder, self._backbone, self.config).to(
            self.workspace.hardware.device
        )

    def _train(self, folder: Path) -> None:
        from bench.metrics.capsnet.training import accuracy, train_classifier

        hardware, validation = self.workspace.hardware, self.data.split("validation")
        model = train_classifier(
            self.training.examples, validation, self._backbone, self.config, hardware, folder
        )
        with hardware.exact():
            found = {
                f"accuracy on {self.data.summary.name}'s test split": accuracy(model, self.data.split("test"))
            }
        write_json(folder / "findings.json", found)
