"""Tests a system against what the runner and the tables take for granted."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.errors import UserError
from bench.examples import Output, Plan, Task
from bench.fitting import Fit, generate
from bench.registry import SYSTEMS
from bench.runner import load_data
from bench.smoke import Check
from bench.store import Store
from bench.system import System
from bench.workspace import Workspace

_PLANS = 12


def check_contract(name: str, workspace: Workspace) -> Iterator[Check]:
    """On the demo data, for each of its tasks, in an empty cache."""
    with TemporaryDirectory() as folder:
        empty = replace(workspace.on("demo"), store=Store(Path(folder, "cache")))
        for task in SYSTEMS.load(name, workspace.settings).tasks:
            yield from _check_task(name, task, empty, Path(folder, task))


def _check_task(name: str, task: Task, workspace: Workspace, folder: Path) -> Iterator[Check]:
    trial = _Trial(name, task, workspace, folder)
    first, plans = trial.fitted("first"), trial.plans()
    try:
        expected = generate(first, plans)
    except UserError as error:
        yield Check(name, task, f"one output for each plan: {error}", passed=False)
        return
    yield Check(name, task, "one output for each plan", passed=True)
    # In a second process, as in a second run, Python's `hash` differs and no class remembers anything.
    with ProcessPoolExecutor(1, get_context("spawn")) as elsewhere:
        repeats: dict[str, Callable[[], list[Output]]] = {}
        if trial.fit().stores_weights:
            (folder / "saved").mkdir()
            first.save(folder / "saved")
            (folder / "saved").rename(folder / "moved")  # the runner moves it too
            repeats["the same outputs after save and load"] = elsewhere.submit(trial.reloaded).result
        repeats |= {
            "the same outputs for the same seed": elsewhere.submit(trial.refitted).result,
            "the same outputs in reverse order": lambda: generate(first, plans[::-1])[::-1],
            "the same outputs one plan at a time": lambda: [generate(first, [plan])[0] for plan in plans],
        }
        for rule, repeat in repeats.items():
            fault = _first_difference(plans, expected, repeat)
            yield Check(name, task, f"{rule}: {fault}" if fault else rule, passed=not fault)


@dataclass(frozen=True)
class _Trial:
    name: str
    task: Task
    workspace: Workspace
    folder: Path

    def fit(self) -> Fit:
        return Fit(self.name, load_data(self.workspace, "demo", self.task), 0, self.workspace)

    def plans(self) -> list[Plan]:
        return [example.plan for example in self.fit().data.split("validation")[:_PLANS]]

    def fitted(self, place: str) -> System:
        (self.folder / place).mkdir(parents=True)
        system = self.fit().new_system()
        system.fit(self.fit().data.training(), self.folder / place)
        return system

    def refitted(self) -> list[Output]:
        return generate(self.fitted("second"), self.plans())

    def reloaded(self) -> list[Output]:
        system = self.fit().new_system()
        system.load(self.folder / "moved")
        return generate(system, self.plans())


def _first_difference(
    plans: Sequence[Plan], expected: list[Output], repeat: Callable[[], list[Output]]
) -> str:
    try:
        triples = list(zip(plans, expected, repeat(), strict=True))
    except Exception as error:  # whatever a plugin raises here is the finding
        return f"{type(error).__name__}: {error}"
    return next((f"{plan.id} gave {a.text!r}, and then {b.text!r}" for plan, a, b in triples if a != b), "")
