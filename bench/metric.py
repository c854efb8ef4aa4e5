"""The interface of a measure of outputs."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import fsum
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

    def part(self, rows: Sequence[int]) -> "Sample":
        plans = [self.plans[row] for row in rows] if self.plans else ()
        return Sample([self.outputs[row] for row in rows], [self.references[row] for row in rows], plans)


@dataclass(frozen=True)
class Score:
    value: float
    signature: str
    """Everything that two values must share to be comparable."""
    counts: list[list[float]] = field(default_factory=list)
    """A few numbers for each output, from which the value follows: what resampling needs."""
    notes: dict[str, int] = field(default_factory=dict)
    """Tallies that a reader should know of, such as empty outputs."""
    form: str = ""
    """How the value follows from the counts. By default, one column is averaged, and two make a ratio."""
    subsamples: list[float] = field(default_factory=list)
    """For a measure of the whole set: how far it moves on parts of the set. The scorer adds them."""
    marks: list[str] = field(default_factory=list)
    """For a measure of control: for each output, `1` for each step that it hit and `0` for each miss."""

    @property
    def definition(self) -> str:
        """The signature less its library's version, which alone keeps no two scores from sharing a column."""
        return re.sub(r":\d+\.\d+\.[\w.]+$", "", self.signature)

    @classmethod
    def mean(cls, values: Sequence[float], signature: str) -> "Score":
        """The mean of one value for each output."""
        return cls(fsum(values) / len(values), signature, [[value] for value in values])

    @classmethod
    def of_steps(
        cls, hits: Sequence[Sequence[bool]], signature: str, notes: dict[str, int] | None = None
    ) -> "Score":
        """The share of all the plans' steps that were hit."""
        counts = [[float(sum(own)), float(len(own))] for own in hits]
        marks = ["".join("01"[hit] for hit in own) for own in hits]
        return cls(sum(map(sum, hits)) / sum(map(len, hits)), signature, counts, notes or {}, marks=marks)


class Metric(Plugin, ABC):
    needs_dataset: ClassVar[bool] = False
    needs_references: ClassVar[bool] = True
    """When false, the references are scored too, as a row to compare systems with."""
    of_whole_set: ClassVar[bool] = False
    """True when outputs are measured against each other, as for diversity."""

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
