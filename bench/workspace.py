"""Everything around a run: settings, folders, the cache and the hardware."""

import os
import platform
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryFile

from bench.errors import UserError
from bench.hardware import Compute, Hardware, Precision
from bench.hashing import digest
from bench.settings import Settings
from bench.store import NotCached, Store, read_json, write_json


@dataclass(frozen=True)
class Workspace:
    settings: Settings
    store: Store
    data_folder: Path
    results_folder: Path
    device: str = "auto"
    precision: Precision | None = None
    machine: str = ""
    """Stands for the host's name where several hosts take turns, as on a cluster."""

    @classmethod
    def open(
        cls, settings: Settings, device: str = "auto", precision: Precision | None = None
    ) -> "Workspace":
        cache = _folder("BENCH_CACHE", _folder("XDG_CACHE_HOME", "~/.cache") / "aspect-bench")
        data, results = _folder("BENCH_DATA", "data"), _folder("BENCH_RESULTS", "results")
        return cls(settings, Store(cache), data, results, device, precision)

    def on(self, dataset: str) -> "Workspace":
        """With the settings under `[on.DATASET]` applied."""
        return replace(self, settings=replace(self.settings, dataset=dataset))

    def check_results_folder(self) -> None:
        self.results_folder.mkdir(parents=True, exist_ok=True)
        with TemporaryFile(dir=self.results_folder):
            pass

    def threads(self) -> AbstractContextManager[None]:
        return self._compute.applied()

    def cached_only(self) -> "Workspace":
        """A view that raises `NotCached` where this one would start work."""
        return replace(self, store=replace(self.store, read_only=True))

    @cached_property
    def hardware(self) -> Hardware:
        # Probing imports torch, which takes seconds. A finished run is found with the last answer instead.
        machine = self.machine or [platform.node(), os.environ.get("CUDA_VISIBLE_DEVICES")]
        wanted = self.device, self.precision, self._compute.cpu_bf16
        memo = self.store.folder / "hardware" / digest([machine, version("torch"), *wanted])
        if not self.store.read_only:
            write_json(memo, asdict(found := Hardware.probe(*wanted)))
            return found
        try:
            return Hardware(**read_json(memo))
        except (FileNotFoundError, UserError):
            raise NotCached("hardware") from None

    @property
    def _compute(self) -> Compute:
        return Compute.parse(self.settings.section("compute"), "compute")


def _folder(variable: str, default: str | Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()
