"""Runs every registered system on the demo data, and checks its scores against the bands in bench.toml."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.config import Config
from bench.errors import UserError, unknown
from bench.examples import Task
from bench.registry import SYSTEMS
from bench.runner import Job, run
from bench.store import Store
from bench.workspace import Workspace

Bands = dict[str, tuple[float, float]]


class Expected(Config):
    review: Bands = {}  # noqa: RUF012 (pydantic copies defaults)
    sentence: Bands = {}  # noqa: RUF012


@dataclass(frozen=True)
class Check:
    system: str
    task: str
    found: str
    passed: bool


def smoke(workspace: Workspace, systems: Sequence[str] = ()) -> Iterator[Check]:
    """It works in an empty cache, so every stage really runs, and it leaves no record."""
    workspace = replace(workspace, settings=replace(workspace.settings, preset="smoke"))
    known = SYSTEMS.names(workspace.settings)
    for name in [*workspace.settings.section("smoke"), *systems]:
        if name not in known:
            raise unknown("system", name, known)
    with TemporaryDirectory() as folder:
        empty = replace(workspace, store=Store(Path(folder, "cache")), results_folder=Path(folder, "results"))
        for name in systems or known:
            try:
                for task in SYSTEMS.load(name, workspace.settings).tasks:
                    yield from _check(name, task, empty)
            except UserError as error:
                yield Check(name, "", str(error), passed=False)


def _check(system: str, task: Task, workspace: Workspace) -> Iterator[Check]:
    expected = Expected.parse(workspace.settings.section("smoke").get(system, {}), f"smoke.{system}")
    bands: Bands = getattr(expected, task)
    scores = run(Job(system, "demo", task=task), workspace)[0].scores
    if not bands:
        yield Check(system, task, "ran; it has no expected bands", passed=True)
    for metric, (low, high) in bands.items():
        if metric not in scores:
            raise unknown(f"metric under [smoke.{system}]:", metric, scores)
        value = scores[metric].value
        yield Check(system, task, f"{metric} {value:.3f}, expected {low:g} to {high:g}", low <= value <= high)
