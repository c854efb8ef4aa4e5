"""Tests a system against what the runner and the tables take for granted."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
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
    fit = Fit(name, load_data(workspace, "demo", task), 0, workspace)
    plans = [example.plan for example in fit.data.split("validation")[:_PLANS]]

    def fitted(place: str) -> System:
        (folder / place).mkdir(parents=True)
        system = fit.new_system()
        system.fit(fit.data.training(), folder / place)
        return system

    def reloaded() -> list[Output]:
        (folder / "saved").mkdir()
        first.save(folder / "saved")
        # The runner moves what was saved, so nothing may point back at the old place.
        second = fit.new_system()
        second.load((folder / "saved").rename(folder / "moved"))
        return generate(second, plans)

    first = fitted("first")
    try:
        expected = generate(first, plans)
    except UserError as error:
        yield Check(name, task, f"one output for each plan: {error}", passed=False)
        return
    yield Check(name, task, "one output for each plan", passed=True)
    repeats: dict[str, Callable[[], list[Output]]] = {
        "the same outputs for the same seed": lambda: generate(fitted("second"), plans),
        "the same outputs in reverse order": lambda: generate(first, plans[::-1])[::-1],
        "the same outputs one plan at a time": lambda: [generate(first, [plan])[0] for plan in plans],
    }
    if fit.stores_weights:
        repeats["the same outputs after save and load"] = reloaded
    for rule, repeat in repeats.items():
        fault = _first_difference(plans, expected, repeat)
        yield Check(name, task, f"{rule}: {fault}" if fault else rule, passed=not fault)


def _first_difference(
    plans: Sequence[Plan], expected: list[Output], repeat: Callable[[], list[Output]]
) -> str:
    try:
        triples = list(zip(plans, expected, repeat(), strict=True))
    except Exception as error:  # whatever a plugin raises here is the finding
        return f"{type(error).__name__}: {error}"
    return next((f"{plan.id} gave {a.text!r}, and then {b.text!r}" for plan, a, b in triples if a != b), "")
