"""Finds plugins by name. Nothing is imported until it is used, so a broken plugin harms only itself."""

import importlib
import importlib.util
import inspect
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Generic, TypeVar

from bench.config import Config
from bench.dataset import Dataset
from bench.errors import UserError, unknown
from bench.hashing import digest
from bench.metric import Metric
from bench.plugin import Plugin
from bench.settings import SHARED_SECTIONS, Settings
from bench.system import System
from bench.workspace import Workspace

P = TypeVar("P", bound=Plugin)

# What a dataset's table means when it names files but no plugin.
_OWN_DATASETS = {"file": "bench.datasets.own:OwnCorpus", "train": "bench.datasets.own_pairs:OwnPairs"}


@dataclass(frozen=True)
class Registry(Generic[P]):
    section: str
    base: type[P]

    def names(self, settings: Settings) -> list[str]:
        found = self._registrations(settings, settings.section(self.section))
        return list(dict.fromkeys(name for name, _ in found))

    def load(self, name: str, settings: Settings) -> type[P]:
        """The class behind a registered name, or behind `path/to/file.py:Class`."""
        targets = {target for other, target in self._registrations(settings, [name]) if other == name}
        if len(targets) > 1:
            raise UserError(f"Two {self.section} are named {name!r}: {' and '.join(sorted(targets))}.")
        if not targets and ":" not in name:
            raise unknown(self.section.removesuffix("s"), name, self.names(settings))
        target, folder = (targets.pop(), settings.folder) if targets else (name, Path.cwd())
        module, _, attribute = target.rpartition(":")
        try:
            found = getattr(_import(module, folder), attribute)
        except Exception as error:
            raise UserError(f"Cannot load {target}: {type(error).__name__}: {error}") from error
        if not (isinstance(found, type) and issubclass(found, self.base)):
            raise UserError(f"{target} must be a subclass of bench.{self.base.__name__}.")
        if inspect.isabstract(found):
            raise UserError(f"{target} must define {', '.join(sorted(vars(found)['__abstractmethods__']))}.")
        return found

    def loadable(self, settings: Settings) -> dict[str, type[P]]:
        plugins = {}
        for name in self.names(settings):
            with suppress(UserError):
                plugins[name] = self.load(name, settings)
        return plugins

    def configure(self, name: str, settings: Settings) -> Config:
        plugin = self.load(name, settings)
        table = settings.plugin(self.section, name, plugin.shared_settings)
        own = {key: value for key, value in table.items() if key != "plugin"}
        return plugin.config_class().parse(own, f"{self.section}.{name}")

    def create(self, name: str, workspace: Workspace) -> P:
        settings = workspace.settings
        return self.load(name, settings)(name, self.configure(name, settings), workspace)

    def check_mentions(self, settings: Settings) -> None:
        """Refuse settings for a plugin that does not exist: they would silently do nothing."""
        known = self.names(settings)
        for name in sorted(settings.mentioned(self.section) - set(known)):
            if ":" not in name:
                raise unknown(f"name under [{self.section}] in the settings:", name, known)

    def _registrations(self, settings: Settings, names: Iterable[str]) -> Iterator[tuple[str, str]]:
        """Those of these names in the settings, and all that are installed."""
        for name in names:
            table = settings.plugin(self.section, name)
            if "plugin" in table:
                yield name, str(table["plugin"])
            elif self.section == "datasets":
                yield from ((name, target) for key, target in _OWN_DATASETS.items() if key in table)
        yield from _installed(f"bench.{self.section}", tuple(sys.path))


SYSTEMS = Registry("systems", System)  # type: ignore[type-abstract]
METRICS = Registry("metrics", Metric)  # type: ignore[type-abstract]
DATASETS = Registry("datasets", Dataset)  # type: ignore[type-abstract]


def check_settings(settings: Settings) -> None:
    """Refuse names in the settings that nothing would ever read."""
    for registry in (SYSTEMS, METRICS, DATASETS):
        registry.check_mentions(settings)
    for name in sorted(settings.scope_names("on") - set(DATASETS.names(settings))):
        raise unknown("dataset under [on] in the settings:", name, DATASETS.names(settings))
    for section in SHARED_SECTIONS:
        known = settings.packaged().mentioned(section)
        for key in sorted(settings.mentioned(section) - known):
            raise unknown(f"setting of {section}:", key, known)


@cache
def _installed(group: str, _search_path: tuple[str, ...]) -> list[tuple[str, str]]:
    return [(point.name, point.value) for point in entry_points(group=group)]


def _import(module: str, folder: Path) -> ModuleType:
    if not module.endswith(".py"):
        return importlib.import_module(module)
    path = (folder / module).resolve()
    name = f"_bench_plugin_{digest([str(path), path.read_text(encoding='utf-8-sig')])}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec and spec.loader
        loaded = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            # Compiled from source: cached bytecode misses an edit of the same size within one second.
            exec(compile(path.read_bytes(), path, "exec"), vars(loaded))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
