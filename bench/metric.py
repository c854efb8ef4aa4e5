"""The interface of a measure of outputs."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

from bench.examples import Output, Plan
from bench.plugin import Plugin

if TYPE_CHECKING:
    from bench.prepared import PreparedData


@dataclass(frozen=True)
class Sample:
    """Outputs, with the reference and the plan of each. Plans are absent when no dataset was named."""

    outputs: Sequence[Output]
    references: Sequence[str]
    plans: Sequence[Plan] = ()


@dataclass(frozen=True)
class Score:
    value: float
    signature: str
    """Everything that two values must share to be comparable."""
    counts: list[list[float]] = field(default_factory=list)
    """A few numbers for each output, from which the value follows: what resampling needs."""
    notes: dict[str, int] = field(default_factory=dict)
    """Tallies that a reader should know of, such as empty outputs."""


class Metric(Plugin, ABC):
    needs_dataset: ClassVar[bool] = False
    needs_references: ClassVar[bool] = True
    """When false, the references are scored too, as a row to compare systems with."""

    def prepare(self, data: "PreparedData") -> None:
        """Train or fetch what `score` needs. It runs before any system trains, so faults show early."""

    def judge(self) -> str | None:
        """The recipe of the learnt judge, if any. A table never mixes judges."""
        return None

    def judge_findings(self) -> dict[str, float]:
        """What was measured of that judge, such as its accuracy. Records keep it, and tables show it."""
        return {}

    @abstractmethod
    def score(self, sample: Sample) -> Score: ...
