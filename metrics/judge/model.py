"""The judge's network and its training."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from bench import SENTIMENTS, Example
from bench.encoder import SentenceEncoder, Tokens
from bench.examples import labelled_sentences
from bench.hardware import Hardware
from bench.prepared import PreparedData
from bench.pretrained import Backbone
from bench.training.batching import Indices
from bench.training.checkpoint import load_tensors, save_tensors
from bench.training.loop import Objective, Trainer

if TYPE_CHECKING:
    from bench.metrics.judge import JudgeConfig

_SENTENCES_FOR_SCALING = 128


class JudgeModel(nn.Module):
    centre: Tensor
    scale: Tensor

    def __init__(self, backbone: Backbone, aspects: int) -> None:
        super().__init__()
        self.encoder = SentenceEncoder(backbone)
        self.classes = [aspects, len(SENTIMENTS)]
        self.heads = nn.Linear(self.encoder.size, sum(self.classes))
        nn.init.zeros_(self.heads.weight)
        # Sentence vectors lie close together, so the heads read them centred and rescaled.
        self.register_buffer("centre", torch.zeros(self.encoder.size))
        self.register_buffer("scale", torch.ones(()))

    def logits(self, vectors: Tensor) -> Sequence[Tensor]:
        """Of the aspect, and of the sentiment."""
        return torch.split(self.heads((vectors - self.centre) / self.scale), self.classes, 1)

    @torch.no_grad()
    def predict(self, tokens: Tokens) -> Tensor:
        """[sentences, 2]: the aspect and the sentiment."""
        return torch.stack([part.argmax(1) for part in self.logits(self.encoder.embed(tokens, "Judging"))], 1)


def train_judge(
    data: PreparedData, backbone: Backbone, config: "JudgeConfig", hardware: Hardware, folder: Path
) -> None:
    aspects = data.summary.aspects
    trainer = Trainer(hardware, config.seed, folder / "scratch")
    model = trainer.build("judge", lambda: JudgeModel(backbone, len(aspects))).eval()
    model.encoder.train_only_top(config.trained_layers)

    def encode(reviews: Sequence[Example]) -> tuple[Tokens, Tensor]:
        sentences, steps = labelled_sentences(reviews)
        labels = [(aspects.index(step.aspect), SENTIMENTS.index(step.sentiment)) for step in steps]
        return model.encoder.tokenise(sentences), torch.tensor(labels, device=hardware.device)

    (tokens, labels), (held_tokens, held_labels) = (
        encode(data.split("train")),
        encode(data.split("validation")),
    )
    vectors = model.encoder.embed(tokens[:_SENTENCES_FOR_SCALING])
    model.centre, model.scale = vectors.mean(0), vectors.std(0, correction=0).mean().clamp(min=1e-6)

    def loss(batch: Indices) -> Tensor:
        logits, targets = model.logits(model.encoder([tokens[row] for row in batch])), labels[batch.tolist()]
        aspect, sentiment = (
            cross_entropy(logits[part], targets[:, part], label_smoothing=config.label_smoothing)
            for part in range(2)
        )
        return config.aspect_weight * aspect + sentiment

    def error_rate() -> float:
        return float((model.predict(held_tokens) != held_labels).float().mean())

    objective = Objective(
        np.array(list(map(len, tokens))), loss, error_rate, {"heads": config.head_rate_scale}
    )
    curve = trainer.train("Judge", model, objective, config.training)
    save_tensors(folder / "weights.safetensors", model.state_dict(), {"curve": curve})


def load_judge(folder: Path, backbone: Backbone, aspects: int) -> JudgeModel:
    model = JudgeModel(backbone, aspects)
    model.load_state_dict(load_tensors(folder / "weights.safetensors")[0])
    return model.eval()
