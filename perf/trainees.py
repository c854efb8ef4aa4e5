"""What the training benchmarks train. Each trainee goes through bench's loop or through a plain one.

Both have `lengths`, the real tokens of each example, and `training`, their preset's schedule.
"""

from dataclasses import replace
from functools import partial

import cases
import numpy as np
import plain_asrg
import plain_loop
import torch

from bench import TrainingData
from bench.registry import SYSTEMS
from bench.settings import Settings
from bench.systems.asrg.generator import Generator
from bench.systems.recurrent.network import per_token, summed_objective
from bench.systems.recurrent.vocabulary import Vocabulary
from bench.systems.transformer.finetuning import Finetuning

PAPERS_TABLES = {"words": 22_612, "users": 40_014, "items": 34_915}  # on Yelp


def trainee(name, given, drawn=None, seed=0):
    """As the small preset has it, unless some number of examples is `drawn` from the training split.

    Then ASRG is at the paper's size, and a transformer trains every weight, with dropout.
    """
    torch.manual_seed(seed)
    return ASRG(given, drawn) if name == "asrg" else Transformer(name, given, drawn)


def _rows(count, drawn):
    return np.random.default_rng(0).integers(count, size=drawn) if drawn else np.arange(count)


class ASRG:
    """G0, on Yelp's labelled reviews."""

    def __init__(self, given, drawn):
        config = SYSTEMS.configure("asrg", Settings.load(preset="full" if drawn else "small"))
        data = cases.data("review", given)
        train, validation = data.split("train"), data.split("validation")
        learnt = TrainingData(train, validation, data.split("pool"), data.summary.aspects)
        vocabulary = Vocabulary.learn(learnt, config.min_word_count, config.max_words)
        for table, size in PAPERS_TABLES.items() if drawn else ():
            names = [*getattr(vocabulary, table), *(f"unused {number}" for number in range(size))]
            vocabulary = replace(vocabulary, **{table: names[:size]})
        self.reviews = vocabulary.encode(train)[_rows(len(train), drawn)]
        self.validation, self.lengths = vocabulary.encode(validation), self.reviews.lengths
        self.network = Generator(vocabulary, config).to(given.device)
        self.training, self.scales = config.labelled_training, self.network.rate_scales(config)

    def train(self, trainer, training):
        def loss(indices):
            batch = self.reviews[indices]
            return self.network.loss(batch, torch.ones(batch.labels.shape, device=self.network.device))

        validate = partial(per_token, self.network.text_loss, self.validation)
        trainer.train(
            "G0", self.network, summed_objective(self.reviews, loss, validate, self.scales), training
        )

    def train_plainly(self, training, **options):
        def loss(indices):
            return plain_asrg.summed_loss(self.network, self.reviews[indices]) / self.lengths[indices].sum()

        return plain_loop.train(
            self.network, loss, len(self.lengths), training, scales=self.scales, **options
        )

    @torch.no_grad()
    def validation_loss(self):
        return per_token(self.network.eval().text_loss, self.validation)


class Transformer:
    """The labelled stage on ASTE, from the backbone. For AlSeCond, that is G0."""

    def __init__(self, name, given, drawn):
        settings = [cases.EVERY_WEIGHT, "dropout=0.1"] if drawn else []
        self.name, self.made = name, cases.system(name, given, *settings)
        self.network, self.device = self.made.build(self.made.new_pieces([])), given.device
        train, self.validation = (cases.sentences(given, split) for split in ("train", "validation"))
        self.examples = [train[row] for row in _rows(len(train), drawn)]
        self.validation = self.validation[: 1 if drawn else None]
        self.items = self.network.encode(self.examples)
        self.lengths = np.array([len(item.source) + len(item.target) for item in self.items])
        stage = self.made.config.first_training if name == "alsecond" else self.made.training
        self.training = stage.model_copy(update={"epochs": 1})

    def train(self, trainer, training):
        self._tuning(trainer).train("labelled", training)

    def train_plainly(self, training, **options):
        import plain_transformers

        model, loss = plain_transformers.rival(self.name, self.made, self.network)
        torch.backends.cuda.enable_cudnn_sdp(False)  # it is slow on changing shapes, for either side

        def indexed(rows):
            return loss([self.items[row] for row in rows])

        return plain_loop.train(
            model.to(self.device), indexed, len(self.items), training, scales={}, **options
        )

    @torch.no_grad()
    def validation_loss(self):
        self.network.eval()
        return self._tuning(None).validation_loss()

    def _tuning(self, trainer):
        return Finetuning(self.network.to(self.device), self.examples, self.validation, trainer)
