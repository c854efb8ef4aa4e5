"""Finds each setting's value: the packaged bench.toml, then the user's, then `--set`."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import Any

from bench.errors import UserError, unknown

Table = dict[str, Any]

PLUGIN_SECTIONS = ("systems", "metrics", "datasets")
SHARED_SECTIONS = (
    "data",
    "pairs",
    "overlap",
    "recurrent",
    "transformer",
    "judge",
    "classifier",
    "labeller",
    "extractor",
    "scoring",
    "compute",
)
SECTIONS = (*PLUGIN_SECTIONS, *SHARED_SECTIONS, "smoke", "suites", "slurm")
SCOPES = ("on", "protocols", "presets")  # each holds sections; a later scope wins over an earlier one
DEFAULT_PRESET = "small"
DEFAULT_PROTOCOL = "fair"


@dataclass(frozen=True)
class Settings:
    files: tuple[Table, ...]
    folder: Path
    """Relative paths in the user's file start here."""
    overrides: Table
    preset: str = DEFAULT_PRESET
    protocol: str = DEFAULT_PROTOCOL
    dataset: str = ""

    @classmethod
    def load(
        cls,
        path: Path | None = None,
        *,
        preset: str | None = None,
        protocol: str | None = None,
        overrides: Table | None = None,
    ) -> "Settings":
        if path is None and Path("bench.toml").is_file():
            path = Path("bench.toml")
        files = tuple(_read(file) for file in (_packaged_file(), path) if file)
        folder = path.resolve().parent if path else Path.cwd()
        settings = cls(files, folder, overrides or {}, preset or DEFAULT_PRESET, protocol or DEFAULT_PROTOCOL)
        for kind, name in (("preset", settings.preset), ("protocol", settings.protocol)):
            if name not in (known := settings.scope_names(f"{kind}s")):
                raise unknown(kind, name, known)
        return settings

    def section(self, name: str) -> Table:
        """One section with every layer applied."""
        return reduce(merge, (layer.get(name, {}) for layer in self._layers()), {})

    def plugin(self, kind: str, name: str, shared: str = "") -> Table:
        """A plugin's table, over that of the plugin that it is `like`, over a section that it shares."""
        section = self.section(kind)
        base = section.get(name, {}).get("like", name)
        if base != name and (str(base) not in section or "like" in section[base]):
            plain = (other for other, values in section.items() if "like" not in values)
            raise unknown(f"base for {kind}.{name}:", str(base), plain)
        table: Table = {}
        # Layer by layer, so that a user's shared value also wins over a packaged particular one.
        for layer in self._layers():
            own = layer.get(kind, {})
            table = reduce(merge, (layer.get(shared, {}), own.get(base, {}), own.get(name, {})), table)
        # What makes a variant one holds whatever a later layer says of its base.
        table = merge(table, section[name]) if base != name else table
        return {key: value for key, value in table.items() if key != "like"}

    def scope_names(self, scope: str) -> set[str]:
        return {name for file in self.files for name in file.get(scope, {})}

    def mentioned(self, section: str) -> set[str]:
        """The keys of a section in any layer, whether or not that layer is in use."""
        tables = [*(table for file in self.files for table in _tables(file)), self.overrides]
        return {name for table in tables for name in table.get(section, {})}

    def packaged(self) -> "Settings":
        return replace(self, files=self.files[:1], overrides={})

    def _layers(self) -> list[Table]:
        chosen = dict(zip(SCOPES, (self.dataset, self.protocol, self.preset), strict=True))
        layers = []
        for file in self.files:
            layers += [file, *(file.get(scope, {}).get(name, {}) for scope, name in chosen.items())]
        return [*layers, self.overrides]


def parse_overrides(assignments: Sequence[str], system: str | None = None) -> Table:
    """`--set` values as a table."""
    values = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not (key and equals):
            raise UserError(f"--set takes key=value, not {assignment!r}.")
        try:
            values[key] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            values[key] = text  # a bare word needs no quotes on the command line
    return nest_overrides(values, system)


def nest_overrides(values: Mapping[str, Any], system: str | None = None) -> Table:
    """Dotted keys as a table. A key that starts with no section's name belongs to the system."""
    overrides: Table = {}
    for key, value in values.items():
        path = key.split(".")
        if path[0] not in SECTIONS:
            if system is None:
                raise unknown("section of the settings:", path[0], SECTIONS)
            path = ["systems", system, *path]
        overrides = merge(overrides, reduce(lambda inner, name: {name: inner}, reversed(path), value))
    _check_sections(overrides, "--set", SECTIONS)
    return overrides


def name_list(given: str | Sequence[str]) -> list[str]:
    """A list as it is, or a text of names with commas between."""
    return given.replace(",", " ").lower().split() if isinstance(given, str) else list(given)


def merge(base: Mapping[str, Any], over: Mapping[str, Any]) -> Table:
    merged = dict(base)
    for key, value in over.items():
        both_tables = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merge(merged[key], value) if both_tables else value
    return merged


def _packaged_file() -> Path:
    installed = Path(__file__).with_name("bench.toml")
    return installed if installed.exists() else Path(__file__).parents[1] / "bench.toml"


def _read(path: Path) -> Table:
    try:
        file = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise UserError(f"Cannot read the settings in {path}: {error}") from None
    _check_sections(file, str(path), SECTIONS + SCOPES)
    for scoped in _tables(file)[1:]:
        _check_sections(scoped, str(path), SECTIONS)
    return file


def _tables(file: Table) -> list[Table]:
    return [file, *(table for scope in SCOPES for table in file.get(scope, {}).values())]


def _check_sections(table: Table, where: str, known: Sequence[str]) -> None:
    for name, section in table.items():
        if name not in known:
            raise unknown(f"section in {where}:", name, known)
        if not isinstance(section, dict):
            raise UserError(f"In {where}, {name} must be a table, not {section!r}.")
        for key, inner in section.items() if name in PLUGIN_SECTIONS + SCOPES else ():
            if not isinstance(inner, dict):
                raise UserError(f"In {where}, {name}.{key} must be a table, not {inner!r}.")
