"""The data stage: a dataset read once, checked, freed of overlap, counted and cached."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from bench.dataset import Dataset, LabelledBy, Splits, TrainingData
from bench.errors import UserError, first_few
from bench.examples import SENTIMENTS, SPLITS, Example, Place, Plan, Split, Step, Task
from bench.hashing import digest
from bench.overlap import Overlap, without_overlap
from bench.progress import say
from bench.text import tokenise

_COUNTED_WORD_MINIMUM = 10  # the ASRG paper's Table 2 counts words seen this often


class DataSummary(BaseModel, frozen=True):
    name: str
    task: Task
    fingerprint: str
    """A hash of the content of every split."""
    synthetic: bool
    labelled_by: LabelledBy
    aspects: tuple[str, ...]
    sizes: dict[str, int]
    statistics: dict[str, dict[str, int]]
    dropped: dict[str, int]
    overlap: dict[str, int]
    """How many texts of each split were also in a held-out one. The fair protocol removes them."""

    @property
    def title(self) -> str:
        return f"{self.name} (synthetic)" if self.synthetic else self.name

    @property
    def provenance(self) -> str:
        labels = "synthetic" if self.synthetic else f"{self.labelled_by}-labelled".replace(" and", "- and")
        return f"data {self.fingerprint[:8]}, {labels}, {self.sizes['pool']:,} unlabelled"


@dataclass(frozen=True)
class PreparedData:
    folder: Path
    summary: DataSummary

    def split(self, name: Split) -> list[Example]:
        return read_examples(self.folder / f"{name}.jsonl")

    def labels_fingerprint(self) -> str:
        """Of the train and validation splits' sentences and labels, whatever the pool, users and items."""
        examples = [
            [(e.sentences, list(map(astuple, e.plan.steps))) for e in self.split(name)] for name in SPLITS[:2]
        ]
        return digest([self.summary.aspects, examples])

    def pool(self) -> list[Example]:
        return read_examples(self.folder / "pool.jsonl")

    def held_out(self) -> list[Example]:
        return self.split("validation") + self.split("test")

    def training(self) -> TrainingData:
        return TrainingData(self.split("train"), self.split("validation"), self.pool(), self.summary.aspects)


def prepare(dataset: Dataset, task: Task) -> PreparedData:
    remove_overlap = Overlap.of(dataset.workspace.settings).remove

    def build(folder: Path) -> None:
        say(f"Preparing {dataset.name}")
        splits = dataset.read(task)
        cleaned, overlap = without_overlap(splits)
        splits = cleaned if remove_overlap else splits
        _check(dataset.name, task, splits)
        parts: dict[str, Sequence[Example]] = {name: getattr(splits, name) for name in (*SPLITS, "pool")}
        hashes = [write_examples(folder / f"{name}.jsonl", examples) for name, examples in parts.items()]
        summary = DataSummary(
            name=dataset.name,
            task=task,
            fingerprint=digest([task, splits.aspects, hashes]),
            synthetic=dataset.synthetic,
            labelled_by=splits.labelled_by,
            aspects=splits.aspects,
            sizes={name: len(examples) for name, examples in parts.items()},
            statistics={
                "labelled": _count_labels(splits),
                "splits": _count_splits(splits),
                "pool": _count_pool(splits.pool),
            },
            dropped=splits.dropped,
            overlap=overlap,
        )
        (folder / "summary.json").write_text(summary.model_dump_json(), encoding="utf-8")

    recipe = {"name": dataset.name, "task": task, "remove_overlap": remove_overlap, **dataset.recipe()}
    folder = dataset.workspace.store.get("data", recipe, build).folder
    return PreparedData(folder, DataSummary.model_validate_json((folder / "summary.json").read_bytes()))


def to_line(example: Example) -> bytes:
    plan = example.plan
    steps = [(step.aspect, step.sentiment, step.opinion) for step in plan.steps]
    places = [(p.aspect.start, p.aspect.stop, p.opinion.start, p.opinion.stop) for p in example.places]
    fields = [plan.id, steps, plan.user, plan.item, plan.rating, example.sentences, *places]
    return json.dumps(fields).encode() + b"\n"


def from_line(line: bytes) -> Example:
    fields: list[Any] = json.loads(line)
    plan = Plan(fields[0], tuple(Step(*step) for step in fields[1]), *fields[2:5])
    places = tuple(Place(range(*ends[:2]), range(*ends[2:])) for ends in fields[6:])
    return Example(plan, tuple(fields[5]), places)


def write_examples(path: Path, examples: Iterable[Example]) -> str:
    with path.open("w+b") as file:
        file.writelines(map(to_line, examples))
        file.seek(0)
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_examples(path: Path) -> list[Example]:
    with path.open("rb") as file:
        return list(map(from_line, file))


def _check(name: str, task: Task, splits: Splits) -> None:
    for split in SPLITS:
        examples: Sequence[Example] = getattr(splits, split)
        if not examples:
            raise UserError(f"{name} has no {split} examples.")
        ids = Counter(example.plan.id for example in examples)
        if repeated := [key for key, count in ids.items() if count > 1]:
            raise UserError(f"{name} repeats ids in its {split} split: {first_few(repeated)}.")
        for example in examples if task == "sentence" else ():
            steps = example.plan.steps
            if not (steps and all(step.aspect.strip() and step.sentiment in SENTIMENTS for step in steps)):
                raise UserError(
                    f"{name}, {example.plan.id}: a plan needs aspects, each with a known sentiment."
                )
        for example in examples if task == "review" else ():
            steps = example.plan.steps
            known = all(step.aspect in splits.aspects and step.sentiment in SENTIMENTS for step in steps)
            if not (steps and known and len(steps) == len(example.sentences)):
                raise UserError(
                    f"{name}, {example.plan.id}: each sentence needs one known aspect and sentiment."
                )


def _count_labels(splits: Splits) -> dict[str, int]:
    examples = [*splits.train, *splits.validation, *splits.test]
    steps = [step for example in examples for step in example.plan.steps]
    aspects, sentiments = Counter(step.aspect for step in steps), Counter(step.sentiment for step in steps)
    return {
        "sentences": sum(len(example.sentences) for example in examples),
        **{aspect: aspects[aspect] for aspect in splits.aspects},
        **{sentiment: sentiments[sentiment] for sentiment in SENTIMENTS},
    }


def _count_splits(splits: Splits) -> dict[str, int]:
    counts: dict[str, int] = {}
    for name in SPLITS:
        examples: Sequence[Example] = getattr(splits, name)
        sentiments = Counter(step.sentiment for example in examples for step in example.plan.steps)
        counts |= {f"{name} texts": len(examples)} | {
            f"{name} {kind}": sentiments[kind] for kind in SENTIMENTS
        }
    return counts


def _count_pool(pool: Sequence[Example]) -> dict[str, int]:
    words = Counter(chain.from_iterable(tokenise(example.text) for example in pool))
    return {
        "users": len({example.plan.user for example in pool} - {None}),
        "items": len({example.plan.item for example in pool} - {None}),
        "reviews": len(pool),
        "sentences": sum(len(example.sentences) for example in pool),
        "words": sum(count >= _COUNTED_WORD_MINIMUM for count in words.values()),
    }
