"""A note in the cache for each run that has begun and not finished: what it is, and how it ended."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from bench.config import flatten
from bench.errors import UserError, explain
from bench.hashing import digest
from bench.store import Store, is_locked, locked, read_json, write_json
from bench.workspace import Workspace

FOLDER = "tickets"


@dataclass
class Ticket:
    system: str
    dataset: str
    seed: int
    split: str
    workspace: Workspace

    @contextmanager
    def held(self) -> Iterator[None]:
        """The lock dies with its process, which tells a running job from a killed one."""
        with locked(self._path.with_suffix(".lock"), "the same run"):
            self.write()
            try:
                yield
            except Exception as error:
                with suppress(OSError):
                    self.write(error=explain(error) or f"{type(error).__name__}: {error}")
                raise
            self.discard()

    def write(self, **news: str) -> None:
        self._about.update(news)
        write_json(self._path, self._about)

    def discard(self) -> None:
        if self._path.exists():
            self._path.unlink(missing_ok=True)

    @cached_property
    def _about(self) -> dict[str, Any]:
        settings = self.workspace.settings
        return {
            "name": self.system,
            "dataset": self.dataset,
            "preset": settings.preset,
            "protocol": settings.protocol,
            "seed": self.seed,
            "split": self.split,
            "overrides": {key: str(value) for key, value in flatten(settings.overrides).items()},
            "results": str(self.workspace.results_folder.resolve()),
        }

    @cached_property
    def _path(self) -> Path:
        key = digest([self._about, repr(self.workspace.settings.files[1:])])
        return self.workspace.store.folder / FOLDER / key


def read_tickets(store: Store) -> Iterator[dict[str, Any]]:
    """Each with its `state`: running, failed or stopped."""
    for path in sorted((store.folder / FOLDER).glob("[0-9a-f]" * 16)):
        with suppress(FileNotFoundError, UserError):
            about = read_json(path)
            ended = "failed" if "error" in about else "stopped"
            yield about | {"state": "running" if is_locked(path.with_suffix(".lock")) else ended}
