"""Trains the extractor's network, and reads sentences with it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, pad
from torch.nn.utils.rnn import pad_sequence

from bench import Example, Step
from bench.datasets.pairs.extractor import grid
from bench.datasets.pairs.extractor.config import ExtractorConfig
from bench.datasets.pairs.extractor.model import GridNetwork
from bench.datasets.pairs.extractor.vectors import word_vectors
from bench.hardware import Hardware
from bench.phrases import in_text_order, phrase_at
from bench.pretrained import Backbone
from bench.progress import track
from bench.training.batching import Indices, sorted_batches
from bench.training.checkpoint import load_tensors, save_tensors
from bench.training.loop import Objective, Trainer

Sentences = Sequence[Sequence[str]]

_BATCH = 64


class Tagger:
    def __init__(self, source: Path | Backbone, config: ExtractorConfig, hardware: Hardware) -> None:
        self.config, self.hardware = config, hardware
        self.vectors = word_vectors(source, config.encoder_layers, hardware.device)
        size = self.vectors([["a"]]).shape[2]
        self.network = Trainer(hardware, config.seed, Path()).build("grid", lambda: GridNetwork(size, config))

    def train(self, examples: Sequence[Example], validation: Sequence[Example], folder: Path) -> None:
        vectors, held_out = (self._embed(_words(split)) for split in (examples, validation))
        grids = [torch.from_numpy(grid.tag(example)) for example in examples]
        lengths = np.array(list(map(len, vectors)))
        typical_cells = float((lengths * (lengths + 1) / 2).mean())

        def loss(batch: Indices) -> Tensor:
            logits = self._logits([vectors[row] for row in batch])
            tags = [
                pad(grids[row], (0, logits.shape[1] - lengths[row]) * 2, value=grid.IGNORED) for row in batch
            ]
            targets = torch.stack(tags).to(logits.device, non_blocking=True)
            cells = cross_entropy(
                logits.flatten(0, 2), targets.flatten(), ignore_index=grid.IGNORED, reduction="none"
            )
            weights = torch.where(targets >= grid.FIRST_LINK, self.config.link_weight, 1.0)
            weights.diagonal(0, 1, 2).fill_(self.config.term_weight)
            return (cells * weights.flatten()).sum() / (len(batch) * typical_cells)

        objective = Objective(lengths, loss, lambda: 1 - _f1(self._tag(held_out), validation)["pair"])
        trainer = Trainer(self.hardware, self.config.seed, folder / "scratch")
        curve = trainer.train("Extractor", self.network, objective, self.config.training)
        save_tensors(folder / "weights.safetensors", self.network.state_dict(), {"curve": curve})

    def load(self, folder: Path) -> None:
        self.network.eval().load_state_dict(load_tensors(folder / "weights.safetensors")[0])

    def f1(self, examples: Sequence[Example]) -> dict[str, float]:
        return _f1(list(self._grids(_words(examples))), examples)

    def extract(self, sentences: Sentences) -> list[Example]:
        examples = []
        for number, (words, tags) in enumerate(zip(sentences, self._grids(sentences), strict=True)):
            pairs = [
                (Step(phrase_at(words, place.aspect), sentiment, phrase_at(words, place.opinion)), place)
                for place, sentiment in grid.triples(tags)
            ]
            examples.append(in_text_order(f"extracted-{number}", words, pairs))
        return examples

    def link(self, examples: Sequence[Example]) -> list[list[list[range]]]:
        """For each marked aspect of each example, its opinions."""
        return [
            [grid.linked_opinions(tags, place.aspect) for place in example.places]
            for example, tags in zip(examples, self._grids(_words(examples)), strict=True)
        ]

    def _grids(self, sentences: Sentences) -> Iterator[grid.Grid]:
        """A few thousand at a time, so that memory does not grow with the corpus."""
        for start in track("Extracting", range(0, len(sentences), 32 * _BATCH)):
            with self.hardware.autocast():
                grids = self._tag(self._embed(sentences[start : start + 32 * _BATCH]))
            yield from grids

    def _embed(self, sentences: Sentences) -> list[Tensor]:
        vectors: dict[int, Tensor] = {}
        for batch in sorted_batches(np.array(list(map(len, sentences))), _BATCH):
            with self.hardware.autocast():
                padded = self.vectors([sentences[row] for row in batch])
            vectors |= {
                row: own[: len(sentences[row])] for row, own in zip(batch.tolist(), padded, strict=True)
            }
        return [vectors[row] for row in range(len(sentences))]

    @torch.no_grad()
    def _tag(self, vectors: Sequence[Tensor]) -> list[grid.Grid]:
        grids: dict[int, grid.Grid] = {}
        for batch in sorted_batches(np.array(list(map(len, vectors))), _BATCH):
            padded = self._logits([vectors[row] for row in batch]).argmax(3).cpu().numpy()
            for row, tags in zip(batch.tolist(), padded, strict=True):
                grids[row] = tags[: len(vectors[row]), : len(vectors[row])]
        return [grids[row] for row in range(len(vectors))]

    def _logits(self, vectors: list[Tensor]) -> Tensor:
        present = pad_sequence([torch.ones(len(own), dtype=torch.bool) for own in vectors], True)
        logits: Tensor = self.network(pad_sequence(vectors, True), present.to(vectors[0].device))
        return logits


def _words(examples: Sequence[Example]) -> Sentences:
    return [example.text.split() for example in examples]


def _f1(grids: Sequence[grid.Grid], examples: Sequence[Example]) -> dict[str, float]:
    found = list(map(grid.triples, grids))
    true = [list(zip(e.places, (step.sentiment for step in e.plan.steps), strict=True)) for e in examples]
    return {
        kind: grid.f1(*([{triple[:parts] for triple in own} for own in side] for side in (found, true)))
        for kind, parts in (("pair", 1), ("triple", 2))
    }
