"""A dataset for the sentence task, made from files of annotated sentences."""

import hashlib
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from bench import Config, Dataset, Example, Splits, Task, UserError
from bench.dataset import LabelledBy
from bench.datasets.pairs.extractor import Extractor
from bench.datasets.pairs.opinions import OpinionTables
from bench.download import download
from bench.examples import SPLITS, Split
from bench.overlap import Overlap, screen
from bench.prepared import PreparedData
from bench.registry import DATASETS
from bench.runner import load_data
from bench.store import NotCached

Files = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v), Field(min_length=1)]


class PairsConfig(Config):
    train: Files
    validation: Files
    test: Files
    url: str = ""
    """Where the files that are not here are fetched from; each then needs its `sha256`."""
    sha256: dict[str, str] = Field(default_factory=dict)
    labelled_by: LabelledBy
    opinions_from: str
    """For a corpus without opinions: the dataset whose training opinions its plans draw on."""
    extracted_opinions: bool
    """Whether they also draw on what the extractor finds in the corpus's own training split."""
    seed: int


class PairCorpus(Dataset):
    tasks = ("sentence",)
    shared_settings = "pairs"
    config: PairsConfig

    @abstractmethod
    def parse(self, path: Path) -> Iterator[Example | str]:
        """Every sentence; in place of one that is left out, the reason."""

    @property
    @abstractmethod
    def has_opinions(self) -> bool: ...

    def missing(self) -> UserError | None:
        try:
            type(self)(self.name, self.config, self.workspace.cached_only()).files  # noqa: B018
        except NotCached:
            return UserError("Not here yet; it is downloaded on first use.")
        except UserError as error:
            return error
        return None

    def dependencies(self) -> dict[str, Any]:
        hashes = {
            name: list(map(self.workspace.store.file_hash, paths)) for name, paths in self.files.items()
        }
        if self.has_opinions:
            return {"files": hashes}
        extractor = self.extractor.recipe if self.config.extracted_opinions else None
        return {"files": hashes, "opinions": self._lender.summary.fingerprint, "extractor": extractor}

    def read(self, task: Task) -> Splits:
        dropped: Counter[str] = Counter()
        train, validation, test = (self.raw(split, dropped) for split in SPLITS)
        if not self.has_opinions:
            lent = screen(
                self._lender.split("train"), [*validation, *test], Overlap.of(self.workspace.settings).remove
            )
            known = [[step for example in lent.examples for step in example.plan.steps]]
            if self.config.extracted_opinions:
                linked = self.extractor.with_opinions(train)
                known.append(
                    [
                        s
                        for e in linked
                        for s, place in zip(e.plan.steps, e.places, strict=True)
                        if place.opinion
                    ]
                )
            tables = OpinionTables(known, self.config.seed)
            validation, test = (list(map(tables.fill, split)) for split in (validation, test))
        return Splits(train, validation, test, self.config.labelled_by, dropped=dict(dropped))

    def raw(self, split: Split, dropped: Counter[str] | None = None) -> list[Example]:
        """A split as its files have it."""
        examples: list[Example] = []
        for path in self.files[split]:
            for found in self.parse(path):
                if not isinstance(found, str):
                    examples.append(
                        replace(found, plan=replace(found.plan, id=f"{split}-{len(examples):05}"))
                    )
                elif dropped is not None:
                    dropped[found] += 1
        return examples

    def extract(self, sentences: Sequence[str]) -> list[Example]:
        return self.extractor.extract(sentences)

    @cached_property
    def extractor(self) -> Extractor:
        return Extractor(self.workspace, self.name if self.has_opinions else self.config.opinions_from)

    @cached_property
    def files(self) -> dict[Split, list[Path]]:
        return {split: list(map(self._find, getattr(self.config, split))) for split in SPLITS}

    @cached_property
    def _lender(self) -> PreparedData:
        name = self.config.opinions_from
        if name == self.name or not getattr(DATASETS.create(name, self.workspace), "has_opinions", True):
            raise UserError(f"datasets.{self.name}.opinions_from must name a dataset that has opinions.")
        return load_data(self.workspace.on(name), name, "sentence")

    def address(self, name: str) -> str:
        """Where a file is, under `url`."""
        return name

    def _find(self, name: str) -> Path:
        relative = Path(name).expanduser()
        places = [
            self.workspace.data_folder / self.name / relative,
            self.workspace.settings.folder / relative,
        ]
        if found := next(filter(Path.is_file, places), None):
            return found
        if not (self.config.url and name in self.config.sha256):
            raise UserError(f"The file {name} of {self.name} is at neither {places[0]} nor {places[1]}.")
        url, check = (
            f"{self.config.url.rstrip('/')}/{self.address(name)}",
            partial(_check, self.config.sha256[name]),
        )
        return download(self.workspace.store, url, relative.name, check, f"Put it at {places[0].absolute()}.")


def _check(expected: str, path: Path) -> None:
    if (found := hashlib.sha256(path.read_bytes()).hexdigest()) != expected:
        raise UserError(f"its SHA-256 is {found}, not {expected}.")
