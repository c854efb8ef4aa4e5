"""AlSeCond's classifier: it finds aspect, opinion and sentiment triples. It is trained once and cached."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench import Example, Plan, UserError
from bench.datasets.pairs.extractor.config import ExtractorConfig
from bench.datasets.pairs.held_out import held_out_texts
from bench.examples import SPLITS, Place
from bench.hashing import digest
from bench.overlap import Overlap, Screened, screen
from bench.phrases import check_size, located, phrase_at
from bench.prepared import read_examples, to_line, write_examples
from bench.pretrained import Backbone, find_backbone
from bench.progress import say
from bench.runner import load_data
from bench.source import source_hash
from bench.store import Artefact, read_json, write_json
from bench.text import split_words
from bench.workspace import Workspace

if TYPE_CHECKING:
    from bench.datasets.pairs.extractor.tagging import Tagger

# The authors' stand-ins for an opinion that the extractor cannot find.
PLACEHOLDERS = {"positive": "perfect", "neutral": "ok", "negative": "terrible"}


class Extractor:
    def __init__(self, workspace: Workspace, dataset: str) -> None:
        """It learns from `dataset`, which must have opinions. Nothing is trained until it is needed."""
        self.workspace = workspace
        self.config = ExtractorConfig.parse(workspace.settings.section("extractor"), "extractor")
        self.data = load_data(workspace.on(dataset), dataset, "sentence")

    @cached_property
    def training(self) -> Screened:
        remove = Overlap.of(self.workspace.settings).remove
        return screen(self.data.split("train"), held_out_texts(self.workspace), remove)

    @cached_property
    def recipe(self) -> dict[str, Any]:
        source = self._vectors
        return {
            "source": source_hash(Extractor),
            "settings": self.config.model_dump(mode="json", exclude={"vectors", "encoder"}),
            "vectors": self.workspace.store.file_hash(source)
            if isinstance(source, Path)
            else source.revision,
            "data": [self.data.summary.fingerprint, [example.plan.id for example in self.training.examples]],
            "hardware": self.workspace.hardware.recipe,
        }

    @property
    def findings(self) -> dict[str, float]:
        """Its F1 on the held-out splits of the dataset that it learnt from."""
        findings: dict[str, float] = read_json(self._artefact.folder / "findings.json")
        return findings | {"held-out texts in its training data": self.training.overlap}

    def extract(self, sentences: Sequence[str]) -> list[Example]:
        """One example for each sentence; its plan is empty if no pair was found."""
        split = list(map(split_words, sentences))
        for number, words in enumerate(split, 1):
            check_size(f"Sentence {number}", len(words))
        return self._tagger.extract(split)

    def with_opinions(self, examples: Sequence[Example]) -> list[Example]:
        """Each marked aspect with every opinion that is linked to it, or else with a placeholder."""

        def build(folder: Path) -> None:
            links = self._tagger.link(examples)
            write_examples(folder / "examples.jsonl", map(_with_opinions, examples, links))

        recipe = {"extractor": self.recipe, "examples": digest([to_line(e).decode() for e in examples])}
        return read_examples(
            self.workspace.store.get("pseudo-labels", recipe, build).folder / "examples.jsonl"
        )

    @cached_property
    def _vectors(self) -> Path | Backbone:
        if not self.config.vectors:
            return find_backbone(self.config.encoder, self.workspace, "extractor.encoder")
        path = self.workspace.settings.folder / Path(self.config.vectors).expanduser()
        if not path.is_file():
            raise UserError(f"extractor.vectors: {path} is not there.")
        return path

    @cached_property
    def _artefact(self) -> Artefact:
        def train(folder: Path) -> None:
            tagger = self._new_tagger()
            held_out = {name: list(map(located, self.data.split(name))) for name in SPLITS[1:]}
            tagger.train(list(map(located, self.training.examples)), held_out["validation"], folder)
            findings = {
                f"{name} {kind} F1": value
                for name, examples in held_out.items()
                for kind, value in tagger.f1(examples).items()
            }
            write_json(folder / "findings.json", findings)

        return self.workspace.store.get("extractor", self.recipe, train)

    @cached_property
    def _tagger(self) -> "Tagger":
        folder, tagger = self._artefact.folder, self._new_tagger()
        tagger.load(folder)
        score = self.findings["validation pair F1"]
        say(f"Extractor: pair F1 {score:.3f} on the validation split of {self.data.summary.title}")
        return tagger

    def _new_tagger(self) -> "Tagger":
        from bench.datasets.pairs.extractor.tagging import Tagger

        return Tagger(self._vectors, self.config, self.workspace.hardware)


def _with_opinions(example: Example, links: Sequence[Sequence[range]]) -> Example:
    words, steps, places = example.text.split(), [], []
    for step, place, opinions in zip(example.plan.steps, example.places, links, strict=True):
        for opinion in opinions or [range(0)]:
            steps.append(replace(step, opinion=phrase_at(words, opinion) or PLACEHOLDERS[step.sentiment]))
            places.append(Place(place.aspect, opinion))
    return Example(Plan(example.plan.id, tuple(steps)), example.sentences, tuple(places))
