"""The fit and generate stages: a system trained once, and its outputs written once."""

import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bench.errors import UserError
from bench.examples import Output, Plan, Split, labelled_sentences
from bench.outputs import outputs_file, write_outputs
from bench.prepared import PreparedData
from bench.registry import SYSTEMS
from bench.scoring import label_accuracy
from bench.store import Artefact, write_json
from bench.system import System
from bench.workspace import Workspace


@dataclass(frozen=True)
class Fit:
    """One system on one dataset with one seed."""

    name: str
    data: PreparedData
    seed: int
    workspace: Workspace

    def new_system(self) -> System:
        system = SYSTEMS.create(self.name, self.workspace)
        system.task, system.seed = self.data.summary.task, self.seed
        return system

    @cached_property
    def recipe(self) -> dict[str, Any]:
        """Of the training alone, which decoding settings have no part in."""
        recipe = self.new_system().recipe()
        recipe["settings"].pop("decoding", None)
        hardware = self.workspace.hardware.recipe
        return {**recipe, "data": self.data.summary.fingerprint, "seed": self.seed, "hardware": hardware}

    @property
    def stores_weights(self) -> bool:
        return type(self.new_system()).save is not System.save

    @property
    def place(self) -> Artefact:
        """Where the fit is or would be."""
        return self.workspace.store.locate("fit", self.recipe)

    @cached_property
    def artefact(self) -> Artefact:
        """Holds `findings.json`, and in `system/` whatever the system saved."""
        return self.workspace.store.get("fit", self.recipe, self._train)

    @cached_property
    def system(self) -> System:
        """Ready to generate. It is always loaded from what was saved, so a cached run equals a fresh one."""
        system = self.new_system()
        if self.stores_weights:
            system.load(self.artefact.folder / "system")
        else:
            with TemporaryDirectory() as scratch:
                system.fit(self.data.training(), Path(scratch))
        return system

    def outputs(self, split: Split) -> Artefact:
        """Holds each model's outputs, and in `index.json` their names and the classifiers' scores."""

        def build(folder: Path) -> None:
            examples = self.data.split(split)
            opening = self.system.opening_words()
            plans = [replace(e.plan, opening=" ".join(e.text.split()[:opening])) for e in examples]
            for model in self.system.models():
                write_outputs(outputs_file(folder, model), plans, generate(self.system, plans, model))
            accuracies = {}
            for name, classify in self.system.classifiers().items():
                sentences, steps = labelled_sentences(examples)
                scores = label_accuracy(classify(sentences), steps)
                accuracies[name] = {metric: asdict(score) for metric, score in scores.items()}
            write_json(
                folder / "index.json", {"models": list(self.system.models()), "classifiers": accuracies}
            )

        self.artefact  # noqa: B018 (first, so that its time is not counted as generating)
        return self.workspace.store.get("generate", self.outputs_recipe(split), build)

    def outputs_recipe(self, split: Split) -> dict[str, Any]:
        settings = self.new_system().config.model_dump(mode="json")
        return {"fit": self.place.key, "split": split, "decoding": settings.get("decoding")}

    def _train(self, folder: Path) -> None:
        system = self.new_system()
        shutil.rmtree(folder / "system", ignore_errors=True)  # what a killed `save` left
        for part in ("scratch", "system"):
            (folder / part).mkdir(exist_ok=True)
        write_json(folder / "findings.json", system.fit(self.data.training(), folder / "scratch") or {})
        system.save(folder / "system")
        if not self.stores_weights:
            vars(self)["system"] = system  # there is nothing to load, so do not fit it twice


def generate(system: System, plans: Sequence[Plan], model: str | None = None) -> list[Output]:
    """The outputs of one of a fitted system's models; by default, of the final one."""
    models = system.models()
    shown = plans if system.uses_plan else [replace(plan, steps=()) for plan in plans]
    written = list(models[list(models)[-1] if model is None else model](shown))
    if len(written) != len(plans) or not all(isinstance(output, Output | str) for output in written):
        raise UserError(
            f"{system.name} must return one text or Output for each of the {len(plans)} plans; "
            f"it returned {len(written)} values."
        )
    return [Output(output) if isinstance(output, str) else output for output in written]
