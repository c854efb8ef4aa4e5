"""The one training loop."""

import math
import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from bench.errors import UserError
from bench.hardware import Hardware
from bench.hashing import stable_number
from bench.progress import bar, say
from bench.training.batching import Indices, like_length_batches
from bench.training.checkpoint import (
    discard_if_damaged,
    distinct_weights,
    load_distinct_weights,
    load_tensors,
    save_tensors,
    snapshot,
)
from bench.training.config import Training
from bench.training.state import Curve, TrainingState

M = TypeVar("M", bound=nn.Module)


@dataclass(frozen=True)
class Objective:
    lengths: Indices
    """One for each training example."""
    loss: Callable[[Indices], Tensor]
    """The mean loss of the examples at these indices. Any randomness must come from torch."""
    validate: Callable[[], float]
    """Lower is better."""
    rate_scales: Mapping[str, float] = field(default_factory=dict)
    """Multiples of the learning rate, for the model's attributes of these names."""
    observe: Callable[[], Mapping[str, float]] = dict
    """Other measures for the learning curve. They decide nothing."""
    room: float = math.inf
    """A batch whose lengths add up to more than this goes through in parts, to bound the memory."""
    batches: Callable[[Indices, int, np.random.Generator], list[Indices]] = like_length_batches
    """Draws an epoch. By default, a batch holds examples of like length."""


@dataclass(frozen=True)
class Trainer:
    hardware: Hardware
    seed: int
    folder: Path

    def build(self, name: str, make: Callable[[], M]) -> M:
        """A model on the device, whose first weights depend only on the seed and the name."""
        torch.manual_seed(stable_number(self.seed, "build", name))
        return make().to(self.hardware.device)

    def train(self, stage: str, model: nn.Module, objective: Objective, config: Training) -> Curve:
        """Leave the best validation weights in `model`, in eval mode, and return the learning curve.

        Called again after an interruption, it goes on from the last checkpoint, or loads the finished stage.
        """
        finished, checkpoint = (self.folder / f"{stage}.{end}" for end in ("safetensors", "checkpoint"))
        for file in (finished, checkpoint):
            discard_if_damaged(file)
        if not finished.exists():
            torch.manual_seed(stable_number(self.seed, stage))
            optimiser = _optimiser(model, objective, config)
            optimiser.zero_grad()
            state = TrainingState(model, optimiser, torch.device(self.hardware.device))
            if checkpoint.exists():
                state.restore(checkpoint)
                say(f"{stage}: resuming at step {state.step}")
            self._run(stage, state, objective, config, checkpoint)
            save_tensors(finished, state.best, {"curve": state.curve})
            del state, optimiser  # three copies' worth of the weights
            checkpoint.unlink(missing_ok=True)
        weights, notes = load_tensors(finished)
        load_distinct_weights(model.eval(), weights)
        curve: Curve = notes["curve"]
        best = min(curve, key=lambda check: check["validation"])
        say(f"{stage}: best validation {best['validation']:.4f}, step {best['step']} of {curve[-1]['step']}")
        return curve

    def _run(
        self, stage: str, state: TrainingState, objective: Objective, config: Training, checkpoint: Path
    ) -> None:
        per_epoch = math.ceil(len(objective.lengths) / config.batch_size)
        total = per_epoch * config.epochs
        checks = {
            per_epoch * part // config.checks_per_epoch % per_epoch for part in range(config.checks_per_epoch)
        }
        batches: list[Indices] = []
        interval = _checkpoint_seconds()
        next_save = time.monotonic() + interval
        with bar(stage, total, state.step) as show:
            while state.step < total and state.checks_since_best < config.patience:
                epoch, place = divmod(state.step, per_epoch)
                if place == 0 or not batches:
                    batches = objective.batches(
                        objective.lengths, config.batch_size, self._dice(stage, epoch)
                    )
                self._step(state, objective, batches[place], config, rate_share(state.step, total, config))
                if state.step % per_epoch in checks:
                    self._check(stage, state, objective)
                if (now := time.monotonic()) >= next_save:
                    _refuse_divergence(stage, state)
                    state.save(checkpoint)
                    # A checkpoint of a large model takes seconds, so those come less often.
                    next_save = now + interval * max(1, time.monotonic() - now)
                show(state.step)

    def _dice(self, stage: str, epoch: int) -> np.random.Generator:
        return np.random.default_rng(stable_number(self.seed, stage, epoch))

    def _step(
        self, state: TrainingState, objective: Objective, batch: Indices, config: Training, rate: float
    ) -> None:
        # Nothing here reads a value back from the device, so a GPU never waits for the host.
        for group in state.optimiser.param_groups:
            group["lr"] = config.learning_rate * group["scale"] * rate
        if not state.model.training or state.step == 0:
            state.model.train()
        while not self._take_gradients(state, objective, batch):
            if state.parts >= len(batch):
                raise UserError(
                    "The GPU has too little memory for one example. Free some, or use --device cpu."
                )
            state.parts *= 2
            say(f"Out of GPU memory: each batch now goes through in {state.parts} parts.")
        nn.utils.clip_grad_norm_(state.model.parameters(), config.clip, foreach=True)
        state.optimiser.step()
        state.optimiser.zero_grad()
        state.step += 1

    def _take_gradients(self, state: TrainingState, objective: Objective, batch: Indices) -> bool:
        """False if the memory ran out. However many the parts, the gradient is the whole batch's."""
        parts = max(state.parts, math.ceil(objective.lengths[batch].sum() / objective.room))
        try:
            for part in np.array_split(batch, min(parts, len(batch))):
                with self.hardware.autocast():
                    loss = objective.loss(part)
                (loss * (len(part) / len(batch))).backward()
        except torch.OutOfMemoryError:
            state.optimiser.zero_grad()
            return False
        return True

    def _check(self, stage: str, state: TrainingState, objective: Objective) -> None:
        state.model.eval()
        with torch.no_grad(), self.hardware.autocast():
            validation = objective.validate()
            _refuse_divergence(stage, state, validation)
            state.curve.append({"step": state.step, "validation": validation, **objective.observe()})
        if state.checks_since_best == 0:
            state.best = {}  # freed first
            state.best = snapshot(distinct_weights(state.model))


def _checkpoint_seconds() -> float:
    given = os.environ.get("BENCH_CHECKPOINT_SECONDS") or "60"
    if not given.replace(".", "", 1).isdecimal():
        raise UserError(f"BENCH_CHECKPOINT_SECONDS must be a number, not {given!r}.")
    return float(given)


def _refuse_divergence(stage: str, state: TrainingState, loss: float = 0.0) -> None:
    if not (math.isfinite(loss) and all(p.sum().isfinite() for p in state.model.parameters())):
        raise UserError(
            f"{stage} diverged by step {state.step}: the loss is not finite. Lower its learning_rate."
        )


def _optimiser(model: nn.Module, objective: Objective, config: Training) -> torch.optim.Optimizer:
    by_scale: dict[float, list[nn.Parameter]] = {}
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:
            by_scale.setdefault(objective.rate_scales.get(name.partition(".")[0], 1.0), []).append(parameter)
    groups = [{"params": parameters, "scale": scale} for scale, parameters in by_scale.items()]
    return torch.optim.AdamW(groups, weight_decay=config.weight_decay, fused=True)


def rate_share(step: int, total: int, config: Training) -> float:
    """The share of the full learning rate: a linear rise, a plateau and a linear fall."""
    rising = (step + 1) / max(1.0, config.warmup * total)
    falling = (total - step) / max(1.0, config.cooldown * total)
    return min(1.0, rising, falling)
