"""What each paper's tables hold, read from the TOML files beside this one."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from bench.errors import UserError, unknown
from bench.examples import Task


class Spec(BaseModel, extra="forbid", defer_build=True):
    caption: str
    notes: list[str] = []
    published_notes: list[str] = []
    """Shown only beside published numbers."""


class StatisticsSpec(Spec):
    kind: Literal["statistics"]
    part: str
    published: dict[str, dict[str, int]]


class RowsSpec(Spec):
    rows: list[str]
    """The paper's rows, each a system's name and perhaps one of its models."""


class ScoresSpec(RowsSpec):
    kind: Literal["scores"]
    source: Literal["models", "classifiers"] = "models"
    metrics: list[str]
    references: bool = False
    anchor: str = ""
    """The row that the others are tested against, if it is measured."""
    published: dict[str, dict[str, list[float]]] = {}
    """By dataset and row, in the order of `metrics`. NaN stands for a number that is left out."""


class HumanSpec(RowsSpec):
    kind: Literal["human"]
    metrics: list[str]
    anchor: str
    published: dict[str, dict[str, list[float]]]


class SamplesSpec(RowsSpec):
    kind: Literal["samples"]


class CurvesSpec(RowsSpec):
    kind: Literal["curves"]
    stage: str
    metrics: list[str]


AnySpec = Annotated[
    StatisticsSpec | ScoresSpec | SamplesSpec | CurvesSpec | HumanSpec, Field(discriminator="kind")
]


class Paper(BaseModel, extra="forbid", defer_build=True):
    name: str
    title: str
    order: int
    task: Task
    datasets: list[str]
    systems: dict[str, str]
    own_metrics: dict[str, str] = {}
    """What stands in for each standard metric under the paper protocol."""
    tables: dict[int, AnySpec]
    second_parts: dict[int, AnySpec] = {}
    """Of tables that are printed in two."""
    figures: dict[int, AnySpec]

    def row_title(self, system: str, model: str) -> str:
        if system in self.systems:
            return self.systems[system].format(model=model)
        return f"{system}-{model}" if model else system


def split_key(key: str) -> tuple[str, str]:
    """A row's system and model, as in `asrg G1`."""
    system, _, model = key.partition(" ")
    return system, model


def find(kind: Literal["table", "figure"], number: int, paper: str | None) -> list[tuple[Paper, AnySpec]]:
    papers = {found.name: found for found in read_papers()}
    if paper is not None and paper.lower() not in papers:
        raise unknown("paper", paper, papers)
    chosen = [papers[paper.lower()]] if paper else list(papers.values())
    specs = [(found, found.tables if kind == "table" else found.figures) for found in chosen]
    if matches := [(found, numbered[number]) for found, numbered in specs if number in numbered]:
        return matches
    known = "; ".join(f"{found.title} has {', '.join(map(str, numbered))}" for found, numbered in specs)
    raise UserError(f"There is no {kind} {number} that bench can make. {known}.")


def read_papers() -> list[Paper]:
    paths = Path(__file__).parent.glob("*.toml")
    papers = (Paper(name=path.stem, **tomllib.loads(path.read_text(encoding="utf-8"))) for path in paths)
    return sorted(papers, key=lambda paper: paper.order)
