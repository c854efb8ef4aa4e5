"""Tensors and a little JSON in one safetensors file, written whole or not at all."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from bench.errors import UserError
from bench.progress import say
from bench.store import atomic


def save_tensors(path: Path, tensors: Mapping[str, Tensor], notes: Mapping[str, Any] | None = None) -> None:
    # Only what safetensors cannot take as it is gets copied: a checkpoint may be gigabytes.
    owners = {tensor.untyped_storage().data_ptr(): name for name, tensor in tensors.items()}
    ready = {
        name: tensors[name]
        for name in owners.values()
        if tensors[name].is_cpu and tensors[name].is_contiguous()
    }
    ready |= snapshot({name: tensor for name, tensor in tensors.items() if name not in ready})
    with atomic(path) as temporary:
        try:
            save_file(ready, temporary, {"notes": json.dumps(notes or {})})
        except SafetensorError as error:
            if code := re.search(r"os error (\d+)", str(error)):
                raise OSError(int(code[1]), os.strerror(int(code[1]))) from None
            raise


def load_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    try:
        with safe_open(path, "pt") as file:
            names = file.keys()
            return {name: file.get_tensor(name) for name in names}, json.loads(file.metadata()["notes"])
    except SafetensorError as error:
        raise UserError(f"{path} is damaged ({error}). Delete its folder and run again.") from None


def discard_if_damaged(path: Path) -> None:
    """For a file that training can make again. Opening it checks its length against its header."""
    if path.exists():
        try:
            with safe_open(path, "pt"):
                pass
        except SafetensorError:
            say(f"{path} is damaged, so its stage starts again.")
            path.unlink()


def snapshot(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Copies on the CPU that share no memory, with each other or with the model."""
    return {
        name: tensor.detach().to("cpu", copy=True, memory_format=torch.contiguous_format)
        for name, tensor in tensors.items()
    }


def distinct_weights(model: nn.Module) -> dict[str, Tensor]:
    """Its state, with a tied weight only once. T5 has its largest one under four names."""
    state = model.state_dict()
    return {name: state[name] for name in _first_names(model).values()}


def load_distinct_weights(model: nn.Module, weights: Mapping[str, Tensor]) -> None:
    model.load_state_dict({name: weights[first] for name, first in _first_names(model).items()})


def _first_names(model: nn.Module) -> dict[str, str]:
    first: dict[int, str] = {}
    state = model.state_dict(keep_vars=True)
    return {name: first.setdefault(id(tensor), name) for name, tensor in state.items()}
