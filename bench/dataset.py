"""The interface of a corpus."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from bench.errors import UserError
from bench.examples import Example, Task
from bench.plugin import Plugin

LabelledBy = Literal["human", "model", "human and model", "grammar"]


@dataclass(frozen=True)
class TrainingData:
    """All that a system may learn from. The test split is not here."""

    train: Sequence[Example]
    validation: Sequence[Example]
    pool: Sequence[Example]
    aspects: tuple[str, ...]


@dataclass(frozen=True)
class Splits:
    train: Sequence[Example]
    validation: Sequence[Example]
    test: Sequence[Example]
    labelled_by: LabelledBy
    pool: Sequence[Example] = ()
    aspects: tuple[str, ...] = ()
    """The review task's aspect classes. The sentence task's aspects are free phrases."""
    dropped: dict[str, int] = field(default_factory=dict)
    """How many raw rows were left out, by reason."""


class Dataset(Plugin, ABC):
    """Subclass this and write `read`. Return the hashes of raw files from `dependencies`."""

    synthetic: ClassVar[bool] = False

    @abstractmethod
    def read(self, task: Task) -> Splits:
        """Runs once; the result is cached."""

    def missing(self) -> UserError | None:
        """What the user must do before this dataset can be read. It must be quick and change nothing."""
        return None
