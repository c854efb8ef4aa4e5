"""The control judge: a pretrained encoder, fine-tuned once on a dataset's training labels.

It shares no weights, vocabulary or code with any system's classifier.
"""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field, PositiveFloat, PositiveInt

from bench import SENTIMENTS, Config, Step
from bench.hashing import digest
from bench.prepared import PreparedData
from bench.pretrained import find_backbone
from bench.source import source_hash
from bench.store import read_json, write_json
from bench.training.config import Training
from bench.workspace import Workspace

if TYPE_CHECKING:
    from bench.metrics.judge.model import JudgeModel


class JudgeConfig(Config):
    encoder: str
    trained_layers: PositiveInt
    head_rate_scale: PositiveFloat
    aspect_weight: PositiveFloat
    label_smoothing: float = Field(ge=0, lt=1)
    seed: int
    """Its own, so that every run of every system meets the same judge."""
    training: Training


class Judge:
    def __init__(self, data: PreparedData, workspace: Workspace) -> None:
        """Trains it, unless it is cached."""
        self.data, self.workspace = data, workspace
        self.config = JudgeConfig.parse(workspace.settings.section("judge"), "judge")
        self.backbone = find_backbone(self.config.encoder, workspace, "judge.encoder")
        recipe = {
            "settings": self.config.model_dump(mode="json", exclude={"encoder"}),
            "revision": self.backbone.revision,
            "source": source_hash(Judge),
        }
        self.name = f"{Path(self.config.encoder).name}:{digest(recipe)[:6]}"
        """The same wherever the recipe is the same, whatever the hardware."""
        learns_from = {"labels": data.labels_fingerprint(), "hardware": workspace.hardware.recipe}
        self.artefact = workspace.store.get("judge", recipe | learns_from, self._train)

    def label(self, sentences: Sequence[str]) -> list[Step]:
        """Verdicts are cached, so that the metrics of aspect and of sentiment share one pass."""

        def build(folder: Path) -> None:
            with self.workspace.hardware.exact():
                labels = (
                    self._model.predict(self._model.encoder.tokenise(sentences)).tolist() if sentences else []
                )
            write_json(folder / "labels.json", labels)

        verdicts = self.workspace.store.get(
            "score", {"judge": self.artefact.key, "sentences": digest(sentences)}, build
        )
        aspects = self.data.summary.aspects
        return [
            Step(aspects[aspect], SENTIMENTS[sentiment])
            for aspect, sentiment in read_json(verdicts.folder / "labels.json")
        ]

    def _train(self, folder: Path) -> None:
        from bench.metrics.judge.model import train_judge

        train_judge(self.data, self.backbone, self.config, self.workspace.hardware, folder)

    @cached_property
    def _model(self) -> "JudgeModel":
        from bench.metrics.judge.model import load_judge

        model = load_judge(self.artefact.folder, self.backbone, len(self.data.summary.aspects))
        return model.to(self.workspace.hardware.device)
