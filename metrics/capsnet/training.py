"""Trains, stores and loads the external classifier."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from bench import SENTIMENTS, Example
from bench.hardware import Hardware
from bench.metrics.capsnet.model import CapsNet, margin_loss
from bench.metrics.capsnet.readings import lengths_of
from bench.pieces import Pieces
from bench.pretrained import Backbone
from bench.training.batching import Indices
from bench.training.checkpoint import load_tensors, save_tensors
from bench.training.loop import Objective, Trainer

if TYPE_CHECKING:
    from bench.metrics.capsnet import ClassifierConfig


def train_classifier(
    examples: Sequence[Example],
    validation: Sequence[Example],
    backbone: Backbone,
    config: "ClassifierConfig",
    hardware: Hardware,
    folder: Path,
) -> CapsNet:
    pieces = Pieces.of(backbone, (example.text for example in examples))
    trainer = Trainer(hardware, config.seed, folder / "scratch")
    model = trainer.build("classifier", lambda: CapsNet(backbone, pieces, config))
    asked, labels = _questions(examples)
    readings, targets = model.read(asked), torch.tensor(labels)

    def loss(batch: Indices) -> Tensor:
        chosen = [readings[row] for row in batch]
        wanted = targets[[number for reading in chosen for number in reading.places]]
        return margin_loss(model(chosen), wanted.to(hardware.device, non_blocking=True))

    scales = {"head": config.head_rate_scale}
    objective = Objective(lengths_of(readings), loss, lambda: 1 - accuracy(model, validation), scales)
    curve = trainer.train("Classifier", model, objective, config.training)
    pieces.save(folder)
    save_tensors(folder / "weights.safetensors", model.state_dict(), {"curve": curve})
    return model


def load_classifier(folder: Path, backbone: Backbone, config: "ClassifierConfig") -> CapsNet:
    model = CapsNet(backbone, Pieces.load(folder), config)
    model.load_state_dict(load_tensors(folder / "weights.safetensors")[0])
    return model.eval()


def accuracy(model: CapsNet, examples: Sequence[Example]) -> float:
    asked, labels = _questions(examples)
    return sum(map(int.__eq__, model.predict(asked), labels)) / len(labels)


def _questions(examples: Sequence[Example]) -> tuple[list[tuple[str, str]], list[int]]:
    pairs = [(example.text, step) for example in examples for step in example.plan.steps]
    return [(text, step.aspect) for text, step in pairs], [
        SENTIMENTS.index(step.sentiment) for _, step in pairs
    ]
