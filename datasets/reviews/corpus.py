"""A dataset for the review task, made from any stream of rated reviews."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from bench import Dataset, Example, Splits, Step, Task, UserError
from bench.datasets.reviews.config import CorpusConfig
from bench.datasets.reviews.filtering import Filtered, RawReview, write_filtered
from bench.datasets.reviews.labeller import Labeller
from bench.datasets.reviews.labels import Labelled, read_labels, sheet
from bench.datasets.reviews.selection import Regulars, choose_for_labelling, sample, without
from bench.hashing import digest
from bench.progress import say
from bench.source import source_hash

_FEWEST_LABELLED = 8


class ReviewCorpus(Dataset):
    tasks = ("review",)
    shared_settings = "data"
    config: CorpusConfig

    @abstractmethod
    def sources(self) -> Sequence[Path]:
        """The raw files. Raises `UserError`, saying how to get them, when they are not there."""

    @abstractmethod
    def raw_reviews(self) -> Iterator[RawReview | str]:
        """Every review; in place of one that is left out, the reason."""

    def missing(self) -> UserError | None:
        try:
            self.sources()
        except UserError as error:
            return error
        return None

    def dependencies(self) -> dict[str, Any]:
        labels = self.labels_file
        by = self.workspace.store.file_hash(labels) if labels else self._labeller.recipe()
        return {"sources": self._source_hashes(), "labels": by}

    def read(self, task: Task) -> Splits:
        config, labelled = self.config, self.labelled()
        pool = without(self.filtered, labelled.reviews)
        if config.rare == "drop":
            regulars = Regulars(self.filtered, config.min_reviews)
            chosen = sample((review for review in pool if regulars.wrote(review.plan)), config.max_pool)
        else:
            chosen = sample(pool, config.max_pool)
            regulars = Regulars(chain(labelled.splits["train"], chosen), config.min_reviews)
        train, validation, test = map(regulars.merge_the_rest, labelled.splits.values())
        merged = regulars.merge_the_rest(chosen)
        return Splits(
            train,
            validation,
            test,
            labelled.labelled_by,
            merged,
            tuple(config.aspects),
            self.filtered.dropped,
        )

    def label(self, sentences: Sequence[str]) -> list[Step]:
        """The labeller learns from the example sentences and the pool, never from a labelled review."""
        labeller = self._labeller
        held_out = self.labelled().reviews if self.labels_file else self._held_out
        key = [self.filtered.folder.name, digest([(review.plan.id, review.text) for review in held_out])]
        return labeller.label(sentences, without(self.filtered, held_out), key)

    def sheet(self) -> str:
        return sheet(self.labelled())

    def labelled(self) -> Labelled:
        """The labelled splits: from the labels file, or else made by the labeller."""
        if self.labels_file:
            return read_labels(self.labels_file, list(self.config.aspects))
        say(f"{self.name} has no labels file, so a model will label it.")
        reviews = self._held_out
        steps = iter(self.label([sentence for review in reviews for sentence in review.sentences]))
        reviews = [
            replace(r, plan=replace(r.plan, steps=tuple(next(steps) for _ in r.sentences))) for r in reviews
        ]
        half, quarter = len(reviews) // 2, len(reviews) // 4
        parts = reviews[:half], reviews[half : half + quarter], reviews[half + quarter :]
        train, validation, test = (sorted(part, key=lambda review: review.plan.id) for part in parts)
        return Labelled({"train": train, "validation": validation, "test": test}, {"model"})

    @cached_property
    def labels_file(self) -> Path | None:
        if self.config.labels:
            named = self.workspace.settings.folder / Path(self.config.labels).expanduser()
            if not named.is_file():
                raise UserError(f"The labels of {self.name}, {named}, are not there.")
            return named
        return next((path for path in self.usual_labels() if path.is_file()), None)

    def usual_labels(self) -> list[Path]:
        return [
            self.workspace.data_folder / self.name / "labels.jsonl",
            self.sources()[0].with_name("labels.jsonl"),
        ]

    @property
    def where_to_put_it(self) -> str:
        """How a message about missing raw files ends."""
        return (
            f"{(self.workspace.data_folder / self.name).absolute()} (BENCH_DATA moves the folder above it). "
            "To try bench with no download, use --dataset demo."
        )

    def find(self, *patterns: str) -> Path | None:
        """A raw file: in this dataset's folder or one below it, or else loose in the data folder."""
        data = self.workspace.data_folder
        places = [(data / self.name, ""), (data / self.name, "*/"), (data, "")]
        if data == Path("data"):  # no folder was named, so the download may simply lie in the current one
            places.append((Path(), ""))
        matches = (sorted(folder.glob(below + pattern)) for folder, below in places for pattern in patterns)
        return next(
            (path for path in chain.from_iterable(matches) if path.is_file() and path.name[0] != "."), None
        )

    def reader_settings(self) -> dict[str, Any]:
        """The settings that decide what `raw_reviews` yields."""
        return {}

    def raw_recipe(self) -> dict[str, Any]:
        return {"source": source_hash(type(self)), "files": self._source_hashes(), **self.reader_settings()}

    @cached_property
    def filtered(self) -> Filtered:
        """The slow pass over the raw files, which all presets and protocols share."""
        limits = self.config.max_sentences, self.config.max_sentence_tokens
        recipe = {**self.raw_recipe(), "limits": limits}
        artefact = self.workspace.store.get(
            "corpus", recipe, lambda folder: write_filtered(folder, self.raw_reviews(), *limits)
        )
        return Filtered(artefact.folder)

    @cached_property
    def _labeller(self) -> Labeller:
        return Labeller(self.workspace, self.name, self.config.aspects)

    @cached_property
    def _held_out(self) -> list[Example]:
        reviews = choose_for_labelling(self.filtered, self.config.labelled)
        if len(reviews) < min(_FEWEST_LABELLED, self.config.labelled):
            raise UserError(
                f"{self.name} needs at least {2 * _FEWEST_LABELLED} distinct reviews that pass the filters "
                "(data.max_sentences, data.max_sentence_tokens). "
                f"Left out: {self.filtered.dropped or 'none'}."
            )
        return reviews

    def _source_hashes(self) -> list[str]:
        return [self.workspace.store.file_hash(path) for path in self.sources()]
