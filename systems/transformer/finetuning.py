"""Runs a transformer through the training loop and the decoder."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from torch import Tensor

from bench import Example, Output, Plan, Sample
from bench.hashing import stable_number
from bench.progress import track
from bench.registry import METRICS
from bench.systems.transformer.config import PromptedDecoding
from bench.systems.transformer.network import Encoded, Network, pair_list
from bench.training.batching import Indices, random_batches, sorted_batches
from bench.training.config import Training
from bench.training.loop import Objective, Trainer
from bench.training.state import Curve
from bench.workspace import Workspace

_TOKENS_AT_ONCE_ON_A_CPU = 1024  # a full GPU says so, and the loop adapts; a full CPU is killed
_VALIDATION_BATCH = 16
# Fixed, since nothing under `decoding` may affect a fit.
_CURVE_DECODING = {"strategy": "greedy", "max_tokens": 32, "batch_size": 64, "prompt_tokens": 0}
_CURVE_METRICS = ("bleu-4", "cov-ao")


class Finetuning:
    def __init__(
        self, network: Network[Any], train: Sequence[Example], validation: Sequence[Example], trainer: Trainer
    ) -> None:
        self.network, self.trainer = network, trainer
        self.labelled, self.validation = network.encode(train), network.encode(validation)
        self.curves: dict[str, Curve] = {}

    def train(
        self,
        stage: str,
        config: Training,
        examples: Sequence[Example] | None = None,
        observe: Callable[[], Mapping[str, float]] = dict,
    ) -> None:
        """On these examples, or else on the labelled ones."""
        items = self.labelled if examples is None else self.network.encode(examples)
        # A mean within each batch, or each part of one, would favour the tokens of short texts.
        typical = _target_tokens(items) / len(items)
        lengths = _lengths(items)

        def loss(batch: Indices) -> Tensor:
            rows = batch[np.argsort(-lengths[batch], kind="stable")]  # attention groups like neighbours
            return self.network.loss([items[row] for row in rows]) / (len(batch) * typical)

        room = _TOKENS_AT_ONCE_ON_A_CPU if self.trainer.hardware.device == "cpu" else math.inf
        # Batches of like length would favour short texts, since clipping gives every batch the same pull.
        objective = Objective(
            lengths, loss, self.validation_loss, observe=observe, room=room, batches=random_batches
        )
        self.curves[stage] = self.trainer.train(stage, self.network, objective, config)

    def measure(self, examples: Sequence[Example], workspace: Workspace) -> dict[str, float]:
        if not examples:
            return {}
        plans, decoding = (
            [example.plan for example in examples],
            PromptedDecoding.model_validate(_CURVE_DECODING),
        )
        sample = Sample(
            write(self.network, plans, decoding, 0), [example.text for example in examples], plans
        )
        return {name: METRICS.create(name, workspace).score(sample).value for name in _CURVE_METRICS}

    def validation_loss(self) -> float:
        batches = sorted_batches(_lengths(self.validation), _VALIDATION_BATCH)
        total = sum(
            float(self.network.text_loss([self.validation[row] for row in batch])) for batch in batches
        )
        return total / _target_tokens(self.validation)


def write(
    network: Network[Any], plans: Sequence[Plan], decoding: PromptedDecoding, seed: int
) -> list[Output]:
    """Plans of like length go together, since their outputs end at about the same step."""
    outputs: dict[int, Output] = {}
    lengths = np.array([len(pair_list(plan)) for plan in plans])
    for rows in track("Generating", sorted_batches(lengths, decoding.batch_size)):
        batch = [plans[row] for row in rows]
        written = network.write(batch, decoding, [stable_number(seed, plan.id) for plan in batch])
        outputs |= zip(rows.tolist(), written, strict=True)
    return [outputs[row] for row in range(len(plans))]


def _lengths(items: Sequence[Encoded]) -> Indices:
    return np.array([len(item.source) + len(item.target) for item in items])


def _target_tokens(items: Sequence[Encoded]) -> int:
    return sum(len(item.target) for item in items)
