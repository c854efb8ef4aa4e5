"""Everything that a stage of training needs to go on from where it stopped."""

from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor, nn

from bench.training.checkpoint import distinct_weights, load_distinct_weights, load_tensors, save_tensors

Curve = list[dict[str, float]]


@dataclass
class TrainingState:
    model: nn.Module
    optimiser: torch.optim.Optimizer
    device: torch.device
    step: int = 0
    parts: int = 1
    """How many pieces a batch is cut into, to fit the memory."""
    curve: Curve = field(default_factory=list)
    best: dict[str, Tensor] = field(default_factory=dict)

    @property
    def checks_since_best(self) -> int:
        losses = [check["validation"] for check in self.curve]
        return len(losses) - 1 - losses.index(min(losses)) if losses else 0

    def save(self, path: Path) -> None:
        groups = {
            "model": distinct_weights(self.model),
            "best": self.best,
            "random": {"cpu": torch.get_rng_state()},
            **{str(index): moments for index, moments in self.optimiser.state_dict()["state"].items()},
        }
        if self.device.type == "cuda":
            groups["random"]["cuda"] = torch.cuda.get_rng_state(self.device)
        flat = {f"{group}/{name}": tensor for group in groups for name, tensor in groups[group].items()}
        save_tensors(path, flat, {"step": self.step, "curve": self.curve})

    def restore(self, path: Path) -> None:
        flat, notes = load_tensors(path)
        groups: dict[str, dict[str, Tensor]] = {}
        for key, tensor in flat.items():
            group, _, name = key.partition("/")
            groups.setdefault(group, {})[name] = tensor.clone()
        self.step, self.curve, self.best = notes["step"], notes["curve"], groups.pop("best", {})
        load_distinct_weights(self.model, groups.pop("model"))
        random = groups.pop("random")
        torch.set_rng_state(random["cpu"])
        if self.device.type == "cuda":
            torch.cuda.set_rng_state(random["cuda"], self.device)
        moments = {int(index): tensors for index, tensors in groups.items()}
        self.optimiser.load_state_dict({**self.optimiser.state_dict(), "state": moments})
