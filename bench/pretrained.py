"""Finds a pretrained model's files, on the Hugging Face hub or in a folder. That needs no torch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.errors import UserError
from bench.hashing import digest
from bench.progress import say
from bench.store import NotCached, read_json, write_json
from bench.workspace import Workspace

SCRATCH = "scratch"  # in place of a model's name: a tiny random one, which needs no download

WEIGHTS = ("model.safetensors", "pytorch_model.bin")  # UniLM's checkpoints come only in the second form

_FILES = [
    "config.json",
    "tokenizer*.json",
    "special_tokens_map.json",
    "vocab.*",
    "merges.txt",
    "*.model",
    "chat_template.jinja",
    "generation_config.json",
]


@dataclass(frozen=True)
class Backbone:
    folder: Path | None
    """None for the scratch model."""
    revision: str


def find_backbone(name: str, workspace: Workspace, setting: str) -> Backbone:
    """A hub model is fetched once and then stays at that revision, so results do not drift."""
    if name == SCRATCH:
        return Backbone(None, SCRATCH)
    folder = workspace.settings.folder / Path(name).expanduser()
    if folder.is_dir():
        files = sorted({file for pattern in [*_FILES, *WEIGHTS] for file in folder.glob(pattern)})
        return Backbone(
            _checked(folder, setting), digest([workspace.store.file_hash(file) for file in files])
        )
    memo = workspace.store.folder / "backbones" / digest(name)
    if not (memo.exists() and weights_file(Path(read_json(memo)))):
        if workspace.store.read_only:
            raise NotCached("backbone")
        write_json(memo, str(_checked(_fetch(name, setting), setting)))
    snapshot = Path(read_json(memo))
    return Backbone(snapshot, snapshot.name)


def load_pretrained(kind: Any, backbone: Backbone, **changes: object) -> Any:
    """One of transformers' models, with the backbone's weights in fp32."""
    import torch
    from transformers import AutoConfig
    from transformers.utils.logging import disable_progress_bar

    assert backbone.folder
    disable_progress_bar()
    found, needed = AutoConfig.from_pretrained(backbone.folder).model_type, kind.config_class.model_type
    if found != needed:
        raise UserError(f"A {needed} model is needed here, and {backbone.folder} holds a {found} one.")
    return kind.from_pretrained(backbone.folder, dtype=torch.float32, **changes)


def weights_file(folder: Path) -> Path | None:
    return next((folder / name for name in WEIGHTS if (folder / name).exists()), None)


def _fetch(name: str, setting: str) -> Path:
    from huggingface_hub import snapshot_download

    say(f"Fetching {name}")
    try:
        for weights in WEIGHTS:
            folder = Path(snapshot_download(name, allow_patterns=[*_FILES, weights], ignore_patterns=["*/*"]))
            if weights_file(folder):
                break
        return folder.absolute()
    except Exception as error:  # the hub's client raises its own errors, its HTTP library's, and OSError
        raise UserError(
            f"Cannot fetch the model {name} ({str(error).splitlines()[0]}). With no network, "
            f"set {setting} to a folder that holds it."
        ) from None


def _checked(folder: Path, setting: str) -> Path:
    if not ((folder / "config.json").exists() and weights_file(folder)):
        raise UserError(f"{setting}: {folder} must hold config.json, and {' or '.join(WEIGHTS)}.")
    return folder
