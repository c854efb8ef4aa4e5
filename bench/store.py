"""Cached artefacts: folders named by a hash of everything that decides their content."""

import hashlib
import json
import os
import re
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

from filelock import FileLock, Timeout

from bench.errors import UserError
from bench.hashing import digest
from bench.progress import say

# Plugins enter keys by their source. The core enters by these: raise one when its stage's results change.
STAGE_VERSIONS = {
    "corpus": 1,
    "labeller": 1,
    "extractor": 2,
    "pseudo-labels": 2,
    "data": 2,
    "judge": 2,
    "fit": 2,
    "generate": 1,
    "score": 2,
}

_TEMPORARY = re.compile(r"\.[0-9a-f]{8}\..+|\.tmp\w{6}")  # `atomic`'s names, and safetensors'


class NotCached(Exception):
    """A store that may only read was asked for something that it lacks. The argument names the stage."""


@dataclass(frozen=True)
class Artefact:
    key: str
    folder: Path

    @property
    def about(self) -> dict[str, Any]:
        """The recipe, the files' `sizes`, and the `seconds` and `peak_memory_mb` of its last process."""
        about: dict[str, Any] = read_json(self.folder / "artefact.json")
        return about

    @property
    def partial(self) -> Path:
        """Where it is built."""
        return self.folder.with_suffix(".partial")

    def is_whole(self) -> bool:
        """Finished, with no file lost or cut short since, as by a purge or an interrupted copy."""
        try:
            sizes = self.about.get("sizes", {})
            return all((self.folder / name).stat().st_size == size for name, size in sizes.items())
        except (FileNotFoundError, UserError):
            return False


@dataclass(frozen=True)
class Store:
    folder: Path
    read_only: bool = False

    def locate(self, stage: str, recipe: Mapping[str, Any]) -> Artefact:
        """Where an artefact is or would be."""
        return self.at(stage, digest([stage, STAGE_VERSIONS.get(stage), recipe]))

    def at(self, stage: str, key: str) -> Artefact:
        return Artefact(key, self.folder / stage / key)

    def get(self, stage: str, recipe: Mapping[str, Any], build: Callable[[Path], object]) -> Artefact:
        """Return the artefact, calling `build(folder)` if no process has finished it yet.

        An interrupted build gets the same folder again, with whatever it left there.
        """
        artefact = self.locate(stage, recipe)
        if artefact.is_whole():
            return artefact
        if self.read_only:
            raise NotCached(stage)
        with locked(artefact.folder.with_suffix(".lock"), f"the same {stage} stage"):
            if not artefact.is_whole():
                _build(artefact, recipe, build)
        return artefact

    def file_hash(self, path: Path) -> str:
        """The SHA-256 of a file, remembered for as long as its size and times stay the same."""
        status = path.stat()
        stamp = digest([str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns])
        memo = self.folder / "hashes" / stamp
        if memo.exists() and len(remembered := memo.read_text()) == 64:
            return remembered
        with path.open("rb") as file:
            hashed = hashlib.file_digest(file, "sha256").hexdigest()
        # Clocks are coarse: a file written a moment ago could change again under the same stamp.
        if time.time() - status.st_ctime > 2:
            with atomic(memo) as temporary:
                temporary.write_text(hashed)
        return hashed


def _build(artefact: Artefact, recipe: Mapping[str, Any], build: Callable[[Path], object]) -> None:
    folder, started = artefact.partial, time.perf_counter()
    if artefact.folder.exists():
        say(f"{artefact.folder} is damaged, so it is made again.")
        shutil.rmtree(artefact.folder)
    folder.mkdir(exist_ok=True)
    for file in _files(folder):
        if _TEMPORARY.fullmatch(file.name) or file == folder / "artefact.json":  # a killed process's
            file.unlink()
    build(folder)
    sizes = {}
    for file in _files(folder):
        if (name := file.relative_to(folder)).parts[0] != "scratch":
            _flush(file)
            sizes[name.as_posix()] = file.stat().st_size
    cost = {"seconds": time.perf_counter() - started, "peak_memory_mb": _peak_memory_mb()}
    write_json(folder / "artefact.json", {"recipe": recipe, "sizes": sizes, **cost})
    folder.rename(artefact.folder)
    shutil.rmtree(artefact.folder / "scratch", ignore_errors=True)


def disk_use(*paths: Path) -> int:
    """In bytes. Files may come and go meanwhile."""
    total = 0
    for file in (file for path in paths for file in [path, *path.rglob("*")]):
        with suppress(FileNotFoundError):
            total += file.stat().st_size * file.is_file()
    return total


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` only once the block has finished."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid4().hex[:8]}.{path.name}")
    try:
        yield temporary
        _flush(temporary)
        temporary.replace(path)
    except OSError as error:
        if error.errno and not error.filename:  # a failed write does not say where
            error.filename = str(path)
        raise
    finally:
        temporary.unlink(missing_ok=True)


def write_json(path: Path, value: object) -> None:
    with atomic(path) as temporary:
        temporary.write_text(json.dumps(value), encoding="utf-8")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError:
        raise UserError(f"{path} is damaged. Delete it, and repeat the command.") from None


@contextmanager
def locked(path: Path, work: str) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        say(f"Waiting for another process that is running {work}.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def is_locked(path: Path) -> bool:
    if not path.exists():
        return False
    try:
        with FileLock(path, blocking=False):
            return False
    except Timeout:
        return True


def _files(folder: Path) -> list[Path]:
    return list(filter(Path.is_file, folder.rglob("*")))


def _flush(path: Path) -> None:
    with path.open("ab") as file:
        os.fsync(file.fileno())


def _peak_memory_mb() -> int | None:
    if sys.platform == "win32":
        return None
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)
