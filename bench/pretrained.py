"""Finds a pretrained model's files, on the Hugging Face hub or in a folder. It does not import torch."""

from dataclasses import dataclass
from pathlib import Path

from bench.errors import UserError
from bench.hashing import digest
from bench.progress import say
from bench.store import NotCached, read_json, write_json
from bench.workspace import Workspace

SCRATCH = "scratch"  # in place of a model's name: a tiny random one, which needs no download

_FILES = [
    "config.json",
    "model.safetensors",
    "tokenizer*.json",
    "special_tokens_map.json",
    "vocab.*",
    "merges.txt",
    "*.model",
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
        files = sorted({file for pattern in _FILES for file in folder.glob(pattern)})
        return Backbone(
            _checked(folder, setting), digest([workspace.store.file_hash(file) for file in files])
        )
    memo = workspace.store.folder / "backbones" / digest(name)
    if not (memo.exists() and Path(read_json(memo), "model.safetensors").exists()):
        if workspace.store.read_only:
            raise NotCached("backbone")
        write_json(memo, str(_checked(_fetch(name, setting), setting)))
    snapshot = Path(read_json(memo))
    return Backbone(snapshot, snapshot.name)


def _fetch(name: str, setting: str) -> Path:
    from huggingface_hub import snapshot_download

    say(f"Fetching {name}")
    try:
        return Path(snapshot_download(name, allow_patterns=_FILES, ignore_patterns=["*/*"])).absolute()
    except Exception as error:  # the hub's client raises its own errors, its HTTP library's, and OSError
        raise UserError(
            f"Cannot fetch the model {name} ({str(error).splitlines()[0]}). With no network, "
            f"set {setting} to a folder that holds it."
        ) from None


def _checked(folder: Path, setting: str) -> Path:
    for name in ("config.json", "model.safetensors"):
        if not (folder / name).exists():
            raise UserError(f"{setting}: {folder} has no {name}.")
    return folder
