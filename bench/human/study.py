"""A study: which texts are rated, who wrote each, and the ratings so far."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Final

from pydantic import BaseModel, ValidationError

from bench.errors import UserError
from bench.progress import say
from bench.store import atomic

FORMAT: Final = 1

QUALITY = ("readability", "accuracy", "usefulness")  # of a review, from 1 to 5
CONTROL = ("aspect", "sentiment")  # of a sentence: 1 if it has the planned one, else 0

Ratings = dict[str, dict[str, int]]
"""By the code of a sheet's row, and by criterion."""


class Item(BaseModel, frozen=True):
    system: str
    """Its title in tables."""
    plan: str
    sentences: int
    """How many the plan asks for."""


class Study(BaseModel):
    """It holds no review text."""

    format: int = FORMAT
    name: str
    dataset: str
    group: str
    conditions: str
    outputs: dict[str, str]
    """A hash of each system's outputs. Ratings of different outputs are never pooled."""
    items: dict[str, Item]
    """By code. A sentence's row has its item's code, a hyphen and its number."""
    raters: dict[str, Ratings] = {}


def titles(study: Study, studies: Sequence[Study]) -> dict[str, str]:
    """Each system's row. It names the study where another study rated other outputs under the same title."""
    return {
        system: system
        if all(other.outputs.get(system, own) == own for other in studies)
        else f"{system} ({study.name})"
        for system, own in study.outputs.items()
    }


def study_folder(results: Path, name: str) -> Path:
    if not re.fullmatch(r"\w[\w.-]{0,80}", name):
        raise UserError(f"A study's name is letters, digits, dots and hyphens, not {name!r}.")
    return results / "human" / name


def write_study(results: Path, study: Study) -> None:
    with atomic(study_folder(results, study.name) / "study.json") as temporary:
        temporary.write_text(study.model_dump_json(indent=1), encoding="utf-8")


def read_studies(results: Path) -> list[Study]:
    studies = []
    for path in sorted(results.glob("human/*/study.json")):
        try:
            study = Study.model_validate_json(path.read_bytes())
        except ValidationError:
            say(f"Left out: {path} is damaged.")
            continue
        if study.format > FORMAT:
            raise UserError(f"{path} has format {study.format}, from a newer bench. Upgrade bench.")
        studies.append(study)
    return studies
