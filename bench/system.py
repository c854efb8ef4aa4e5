"""The interface of everything that writes text from plans."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from bench.dataset import TrainingData
from bench.examples import Output, Plan, Step, Task
from bench.plugin import Plugin

Generate = Callable[[Sequence[Plan]], Sequence[Output | str]]
Classify = Callable[[Sequence[str]], Sequence[Step]]


class System(Plugin, ABC):
    """Subclass this and write `generate`; add `fit`, `save` and `load` if there is something to learn.

    Settings under a `decoding` key must not affect `fit`: changing them generates again without training.
    """

    uses_plan: ClassVar[bool] = True
    """When false, the plans that reach `generate` have their steps removed."""

    # The runner sets these two before it calls any method.
    task: Task
    seed: int

    def build_shared(self) -> None:
        """Build or fetch what other runs need too. A sweep calls this once, before its runs start."""

    def outside_data(self) -> str | None:
        """Names any corpus that it learns from besides the dataset. A table never mixes two."""
        return None

    def fit(self, data: TrainingData, scratch: Path) -> Mapping[str, Any] | None:
        """Learn from `data`, and return any JSON findings for the record, such as learning curves.

        `scratch` is a folder for checkpoints that survives an interrupted run.
        """
        return None

    @abstractmethod
    def generate(self, plans: Sequence[Plan]) -> Sequence[Output | str]:
        """One output for each plan, in order."""

    def save(self, folder: Path) -> None:
        """Store what `fit` learnt. A system that stores nothing is fitted again whenever it is needed."""

    def load(self, folder: Path) -> None:
        """Restore, on a new instance, what `save` stored."""

    def opening_words(self) -> int:
        """How many of each reference's first words to put in `Plan.opening`. Tables show any above 0."""
        return 0

    def remarks(self) -> list[str]:
        """A few words for this system's rows in tables, such as the weights that it started from."""
        return []

    def models(self) -> Mapping[str, Generate]:
        """The table rows that one fit yields, by name, with the final model last."""
        return {"": self.generate}

    def classifiers(self) -> Mapping[str, Classify]:
        """Sentence classifiers that the fit yields on the side. The runner measures their accuracy."""
        return {}
