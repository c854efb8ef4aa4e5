"""Cached artefacts: folders named by a hash of everything that decides their content."""

import hashlib
import json
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

from filelock import FileLock, Timeout

from bench.hashing import digest
from bench.progress import say

# Plugins enter keys by their source. The core enters by these: raise one when its stage's results change.
STAGE_VERSIONS = {
    "corpus": 1,
    "labeller": 1,
    "extractor": 1,
    "pseudo-labels": 1,
    "data": 2,
    "judge": 1,
    "fit": 1,
    "generate": 1,
    "score": 2,
}


class NotCached(Exception):
    """A store that may only read was asked for something that it lacks."""


@dataclass(frozen=True)
class Artefact:
    key: str
    folder: Path

    @property
    def about(self) -> dict[str, Any]:
        """The recipe, and the `seconds` and `peak_memory_mb` of the process that finished it."""
        about: dict[str, Any] = read_json(self.folder / "artefact.json")
        return about


@dataclass(frozen=True)
class Store:
    folder: Path
    read_only: bool = False

    def locate(self, stage: str, recipe: Mapping[str, Any]) -> Artefact:
        """Where an artefact is or would be."""
        key = digest([stage, STAGE_VERSIONS.get(stage), recipe])
        return Artefact(key, self.folder / stage / key)

    def get(self, stage: str, recipe: Mapping[str, Any], build: Callable[[Path], object]) -> Artefact:
        """Return the artefact, calling `build(folder)` if no process has finished it yet.

        An interrupted build gets the same folder again, with whatever it left there.
        """
        artefact = self.locate(stage, recipe)
        if artefact.folder.exists():
            return artefact
        if self.read_only:
            raise NotCached(stage)
        with _locked(artefact.folder.with_suffix(".lock"), stage):
            if not artefact.folder.exists():
                partial = artefact.folder.with_suffix(".partial")
                partial.mkdir(exist_ok=True)
                started = time.perf_counter()
                build(partial)
                cost = {"seconds": time.perf_counter() - started, "peak_memory_mb": _peak_memory_mb()}
                write_json(partial / "artefact.json", {"recipe": recipe, **cost})
                for file in filter(Path.is_file, partial.rglob("*")):
                    _flush(file)
                partial.rename(artefact.folder)
                shutil.rmtree(artefact.folder / "scratch", ignore_errors=True)
        return artefact

    def file_hash(self, path: Path) -> str:
        """The SHA-256 of a file, remembered for as long as its size and times stay the same."""
        status = path.stat()
        stamp = digest([str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns])
        memo = self.folder / "hashes" / stamp
        if memo.exists():
            return memo.read_text()
        with path.open("rb") as file:
            hashed = hashlib.file_digest(file, "sha256").hexdigest()
        # Clocks are coarse: a file written a moment ago could change again under the same stamp.
        if time.time() - status.st_ctime > 2:
            with atomic(memo) as temporary:
                temporary.write_text(hashed)
        return hashed


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` only once the block has finished."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid4().hex[:8]}.{path.name}")
    try:
        yield temporary
        _flush(temporary)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_json(path: Path, value: object) -> None:
    with atomic(path) as temporary:
        temporary.write_text(json.dumps(value), encoding="utf-8")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


@contextmanager
def _locked(path: Path, stage: str) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        say(f"Waiting for another process that is running the same {stage} stage.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _flush(path: Path) -> None:
    with path.open("ab") as file:
        os.fsync(file.fileno())


def _peak_memory_mb() -> int | None:
    if sys.platform == "win32":
        return None
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)
