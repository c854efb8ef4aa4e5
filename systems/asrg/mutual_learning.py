"""The four steps of mutual learning (the paper's Figure 2)."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bench.errors import UserError
from bench.progress import say, track
from bench.systems.asrg.classifier import Classifier, rewards
from bench.systems.asrg.config import ASRGConfig
from bench.systems.asrg.generator import Generator
from bench.systems.asrg.word_vectors import word_vectors
from bench.systems.recurrent.network import (
    EVALUATION_BATCH,
    ReviewNetwork,
    Written,
    per_token,
    summed_objective,
)
from bench.systems.recurrent.packing import upload
from bench.systems.recurrent.reviews import Reviews
from bench.systems.recurrent.vocabulary import Vocabulary
from bench.training.batching import Indices
from bench.training.config import Decoding, Training
from bench.training.loop import Objective, Trainer
from bench.training.state import Curve


class Ensemble(ReviewNetwork):
    """G0, G1 and G2, and C0 and C1. It writes as G2."""

    def __init__(self, vocabulary: Vocabulary, config: ASRGConfig) -> None:
        super().__init__()
        self.generators = [Generator(vocabulary, config) for _ in range(3)]
        self.classifiers = [Classifier(vocabulary, config) for _ in range(2)]
        self.generator_modules = nn.ModuleList(self.generators)
        self.classifier_modules = nn.ModuleList(self.classifiers)

    def write(self, plans: Reviews, decoding: Decoding, seeds: Sequence[int]) -> Written:
        return self.generators[-1].write(plans, decoding, seeds)


@dataclass
class MutualLearning:
    models: Ensemble
    labelled: Reviews
    validation: Reviews
    pool: Reviews
    config: ASRGConfig
    trainer: Trainer
    curves: dict[str, Curve] = field(default_factory=dict)

    def run(self) -> dict[str, Any]:
        if not len(self.pool):
            raise UserError("ASRG learns from unlabelled reviews, and this dataset's pool is empty.")
        (g0, g1, g2), (c0, c1) = self.models.generators, self.models.classifiers
        # Step 0: labelled reviews alone.
        self.train_classifier(c0)
        certain = np.ones(self.labelled.labels.shape, np.float32)
        self.train_generator(
            "G0", g0, self.labelled, torch.from_numpy(certain), self.config.labelled_training
        )
        # Step 1: C0 labels the pool for the generator.
        g1.load_state_dict(g0.state_dict())
        self.train_generator("G1", g1, *self.with_pseudo_labels(c0), self.config.training)
        # Step 2: G1 rewards the labels under which it can reconstruct a sentence.
        c1.load_state_dict(c0.state_dict())
        passing = self.reinforce_classifier(c1, g1)
        # Step 3: step 1 again, with C1.
        g2.load_state_dict(g1.state_dict())
        self.train_generator("G2", g2, *self.with_pseudo_labels(c1), self.config.training)
        return {"curves": self.curves, "share_passing_reward_threshold": passing}

    def train_generator(
        self, stage: str, generator: Generator, reviews: Reviews, weights: Tensor, training: Training
    ) -> None:
        def loss(batch: Indices) -> Tensor:
            own_weights = upload(weights.numpy()[reviews.sentence_rows(batch)], generator.device)
            return generator.loss(reviews[batch], own_weights)

        validate = partial(per_token, generator.text_loss, self.validation)
        objective = summed_objective(reviews, loss, validate, generator.rate_scales(self.config))
        self.curves[stage] = self.trainer.train(stage, generator, objective, training)

    def with_pseudo_labels(self, classifier: Classifier) -> tuple[Reviews, Tensor]:
        """The pool as the classifier labels it, then the labelled reviews; and the weights of Eq. 6 and 7."""
        with self.trainer.hardware.autocast():
            labels, confidences = classifier.predict(self.pool.words)
        exponents = (self.config.alpha, self.config.beta) if self.config.confidence else (0.0, 0.0)
        labelled = self.labelled[np.tile(np.arange(len(self.labelled)), self.config.labelled_repeats)]
        weights = torch.from_numpy(confidences) ** torch.tensor(exponents)
        return replace(self.pool, labels=labels) + labelled, torch.cat(
            [weights, torch.ones(labelled.labels.shape)]
        )

    def train_classifier(self, classifier: Classifier) -> None:
        if scale := self.config.classifier_word_vectors:
            table = classifier.words.weight
            table.data.copy_(scale * word_vectors(self.pool.words, *table.shape))
        sentences, labels = self.labelled.words, self.labelled.labels
        objective = Objective(
            sentences.lengths,
            lambda batch: classifier.labelled_loss(sentences[batch], labels[batch]),
            lambda: self._error_rate(classifier),
        )
        self.curves["C0"] = self.trainer.train("C0", classifier, objective, self.config.classifier_training)

    def reinforce_classifier(self, classifier: Classifier, generator: Generator) -> float:
        """Returns the share of sentences that pass the threshold under at least one label pair."""
        # The pool is in the order of its ids' hashes, so its head is a random sample.
        sample = self.pool[np.arange(min(len(self.pool), self.config.reward_reviews))]
        reward = self._rewards(generator, sample)
        passing = float((reward.flatten(1) > 0).any(1).float().mean())
        say(f"Reward: {passing:.1%} of {len(reward):,} sentences pass the threshold")

        def loss(batch: Indices) -> Tensor:
            drawn = torch.randint(len(self.labelled.words), (len(batch),)).numpy()
            labelled = classifier.labelled_loss(self.labelled.words[drawn], self.labelled.labels[drawn])
            unlabelled = classifier.reward_loss(sample.words[batch], reward[upload(batch, reward.device)])
            return labelled + self.config.reward_weight * unlabelled

        objective = Objective(sample.words.lengths, loss, lambda: self._error_rate(classifier))
        self.curves["C1"] = self.trainer.train("C1", classifier, objective, self.config.reward_training)
        return passing

    def _rewards(self, generator: Generator, reviews: Reviews) -> Tensor:
        batches = np.array_split(np.arange(len(reviews)), -(-len(reviews) // EVALUATION_BATCH))
        with self.trainer.hardware.autocast():
            scores = [generator.log_likelihoods(reviews[batch]) for batch in track("Reward", batches)]
        return rewards(torch.cat(scores), upload(reviews.words.lengths, generator.device), self.config)

    def _error_rate(self, classifier: Classifier) -> float:
        return float((classifier.predict(self.validation.words)[0] != self.validation.labels).mean())
