"""Unlabelled sentences with the pairs that the extractor finds in them: made once, for all systems."""

import heapq
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import Field, NonNegativeInt

from bench import Config, Example, Plan, UserError
from bench.datasets.pairs.extractor import Extractor
from bench.datasets.pairs.held_out import held_out_texts
from bench.hashing import digest, stable_number
from bench.overlap import Overlap, Screened, screen
from bench.phrases import MAX_PAIRS, MAX_WORDS, located
from bench.prepared import read_examples, write_examples
from bench.registry import DATASETS
from bench.runner import load_data
from bench.source import source_hash
from bench.text import identity, split_sentences, split_words
from bench.workspace import Workspace

_CHINESE = re.compile("[\\u4e00-\\u9fff]")
_MAX_BYTES = 500  # few words can be many subwords, and a backbone has room for only so many


class PseudoLabelsConfig(Config):
    corpus: str
    """A corpus of reviews. A dataset that has an unlabelled pool of its own uses that."""
    sentences: NonNegativeInt
    """How many the extractor reads; those with a pair are kept. 0 skips the stage."""
    max_words: int = Field(gt=0, le=MAX_WORDS)


class PseudoLabels:
    """For the dataset in use."""

    def __init__(self, workspace: Workspace, config: PseudoLabelsConfig) -> None:
        self.workspace, self.config = workspace, config
        self.data = load_data(workspace, workspace.settings.dataset, "sentence")
        dataset = DATASETS.create(workspace.settings.dataset, workspace)
        self.lacks_opinions = not getattr(dataset, "has_opinions", True)
        self.extractor: Extractor = getattr(dataset, "extractor", None) or Extractor(workspace, dataset.name)

    def recipe(self) -> dict[str, Any]:
        """It trains nothing, and raises `UserError` if the corpus is not there."""
        recipe: dict[str, Any] = {"source": source_hash(PseudoLabels)}
        if self.config.sentences:
            held_out = digest([example.text for example in held_out_texts(self.workspace)])
            recipe |= {"pool": self._pool_recipe, "held_out": held_out, "remove": self._removes_overlap}
        if self.config.sentences or self.lacks_opinions:
            recipe["extractor"] = digest(self.extractor.recipe)
        return recipe

    def origin(self) -> str | None:
        """The corpus that the sentences come from, by its files, unless that is the dataset itself."""
        if not self.config.sentences or self.data.summary.sizes["pool"]:
            return None
        return f"{self.config.corpus} {digest(self._pool_recipe['corpus']['files'])[:8]}"

    def labelled(self, examples: Sequence[Example]) -> list[Example]:
        """The dataset's own examples as systems learn from them, with every phrase's place."""
        return list(map(located, self.extractor.with_opinions(examples) if self.lacks_opinions else examples))

    def examples(self) -> list[Example]:
        def build(folder: Path) -> None:
            found = self.extractor.extract([example.text for example in self.pool.examples])
            write_examples(
                folder / "examples.jsonl", (e for e in found if 0 < len(e.plan.steps) <= MAX_PAIRS)
            )

        if not self.config.sentences:
            return []
        return read_examples(
            self.workspace.store.get("pseudo-labels", self.recipe(), build).folder / "examples.jsonl"
        )

    def findings(self) -> dict[str, Any]:
        findings: dict[str, Any] = {}
        if self.config.sentences:
            pool = {"read": len(self.pool.examples), "held-out texts among them": self.pool.overlap}
            findings["pseudo_labels"] = pool | {"kept": len(self.examples())}
        if self.config.sentences or self.lacks_opinions:
            findings["extractor"] = self.extractor.findings
        return findings

    @cached_property
    def pool(self) -> Screened:
        folder = self.workspace.store.get("corpus", self._pool_recipe, self._write_pool).folder
        return screen(
            read_examples(folder / "pool.jsonl"), held_out_texts(self.workspace), self._removes_overlap
        )

    @property
    def _removes_overlap(self) -> bool:
        return Overlap.of(self.workspace.settings).remove

    @cached_property
    def _corpus(self) -> Any:
        corpus = DATASETS.create(self.config.corpus, self.workspace)
        if not hasattr(corpus, "raw_reviews"):
            raise UserError(
                f"pseudo_labels.corpus must name a corpus of reviews, which {corpus.name} is not."
            )
        return corpus

    @cached_property
    def _pool_recipe(self) -> dict[str, Any]:
        recipe = {"source": source_hash(PseudoLabels), **self.config.model_dump()}
        if self.data.summary.sizes["pool"]:
            return recipe | {"data": self.data.summary.fingerprint}
        corpus = self._corpus
        try:
            return recipe | {"corpus": corpus.raw_recipe()}
        except UserError as error:
            raise UserError(
                f"This system also learns from unlabelled {self.config.corpus} sentences. Either:\n"
                f"1. add them. {error}\n"
                "2. or skip that stage with --set pseudo_labels.sentences=0. The table's row will say so."
            ) from None

    def _write_pool(self, folder: Path) -> None:
        reviews = self.data.pool() or (r for r in self._corpus.raw_reviews() if not isinstance(r, str))
        chosen = heapq.nsmallest(self.config.sentences, reviews, lambda r: stable_number("pseudo", r.plan.id))
        pool: dict[str, Example] = {}
        for sentence in (sentence for review in chosen for sentence in split_sentences(review.text)):
            if len(pool) == self.config.sentences:
                break
            if _CHINESE.search(sentence) or len(sentence.encode()) > _MAX_BYTES:
                continue
            if (key := identity(sentence)) and len(words := split_words(sentence)) <= self.config.max_words:
                pool.setdefault(key, Example(Plan(f"pool-{len(pool)}"), (" ".join(words),)))
        write_examples(folder / "pool.jsonl", pool.values())
