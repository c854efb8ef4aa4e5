"""What a recurrent review network must do, and the objective that trains it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from bench.hashing import stable_number
from bench.systems.recurrent.config import RecurrentConfig
from bench.systems.recurrent.layers import Perceptron
from bench.systems.recurrent.reviews import Reviews
from bench.training.batching import Indices, sorted_batches
from bench.training.config import Decoding
from bench.training.loop import Objective

Written = list[list[list[int]]]  # word ids, by review and by sentence

EVALUATION_BATCH = 256


class Network(nn.Module):
    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def rate_scales(self, config: RecurrentConfig) -> dict[str, float]:
        mlps = (name for name, layer in self.named_children() if isinstance(layer, Perceptron))
        return dict.fromkeys(mlps, config.mlp_rate_scale)


class ReviewNetwork(Network, ABC):
    @abstractmethod
    def write(self, plans: Reviews, decoding: Decoding, seeds: Sequence[int]) -> Written:
        """Each review depends on its own plan and seed alone."""


def likelihood(
    loss: Callable[[Reviews], Tensor], reviews: Reviews, validation: Reviews, rate_scales: Mapping[str, float]
) -> Objective:
    """Minimise a summed negative log-likelihood, and stop on its validation mean per token."""
    return summed_objective(
        reviews, lambda batch: loss(reviews[batch]), lambda: per_token(loss, validation), rate_scales
    )


def summed_objective(
    reviews: Reviews,
    loss: Callable[[Indices], Tensor],
    validate: Callable[[], float],
    rate_scales: Mapping[str, float],
) -> Objective:
    # Batches hold reviews of like length, so a mean within each would favour the words of short reviews.
    typical = float(reviews.lengths.mean())
    return Objective(
        reviews.lengths, lambda batch: loss(batch) / (len(batch) * typical), validate, rate_scales
    )


def per_token(loss: Callable[[Reviews], Tensor], reviews: Reviews) -> float:
    batches = sorted_batches(reviews.lengths, EVALUATION_BATCH)
    return sum(float(loss(reviews[batch])) for batch in batches) / int(reviews.lengths.sum())


def sentence_by_sentence(counts: Indices, seeds: Sequence[int]) -> Iterator[tuple[int, Indices, list[int]]]:
    """For each place in a review: the reviews that have a sentence there, and a seed for each."""
    for place in range(counts.max(initial=0)):
        active = np.flatnonzero(counts > place)
        yield place, active, [stable_number(seeds[review], place) for review in active.tolist()]
