"""ASRG's generator as one would write it from PyTorch's tutorials: padded, on the stock layers.

It reads the weights of a `Generator`, and a test holds the two losses equal.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import conv1d, cross_entropy, dropout, pad

from bench.systems.asrg.generator import Generator
from bench.systems.recurrent.reviews import Reviews
from bench.systems.recurrent.vocabulary import START

PADDING = -100


def summed_loss(model: Generator, reviews: Reviews) -> Tensor:
    """Eq. 5 to 8. Sentences are padded to the longest; there are no padding sentences."""
    places = np.arange(reviews.words.lengths.max())
    padded = np.full((len(reviews.words), len(places)), PADDING)
    padded[places < reviews.words.lengths[:, None]] = reviews.words.values
    present = np.arange(reviews.counts.max()) < reviews.counts[:, None]
    targets, slots, attributes, labels = (
        torch.from_numpy(array).to(model.device, non_blocking=True)
        for array in (padded, np.flatnonzero(present), reviews.attributes[reviews.owners], reviews.labels)
    )

    def dropped(values: Tensor) -> Tensor:
        return dropout(values, model.dropout.rate, model.training)

    real, words = (
        (targets != PADDING)[:, :, None],
        model.words(pad(targets.clamp(min=0), (1, 0), value=START)),
    )
    kernel = model.convolution.weight.view(model.size, 3, -1).mT
    windows = conv1d(words.mT, kernel, model.convolution.bias).mT
    sentences = windows.masked_fill(~real[:, 1:], -torch.inf).max(1).values
    by_review = sentences.new_zeros(present.size, model.size).index_copy(0, slots, sentences)
    by_place = by_review.view(*present.shape, -1).unbind(1)
    contexts = [torch.zeros_like(by_place[0])]
    for sentence in by_place[:-1]:
        contexts.append(model.next_context(contexts[-1], sentence))
    outline = dropped(model.outline(attributes, torch.stack(contexts, 1).flatten(0, 1)[slots]))
    z = model.label_vector(labels, torch.randn_like(outline) if model.training else None)
    first = model.first_state(outline, z).transpose(0, 1)
    states = model.gru.layers[0](dropped(words[:, :-1]).transpose(0, 1), first)[0].transpose(0, 1)
    pooled = (states * real).sum(1) / real.sum(1)
    return (
        cross_entropy(model.output(dropped(states)).flatten(0, 1), targets.flatten(), reduction="sum")
        + cross_entropy(model.aspect_head(pooled), labels[:, 0], reduction="sum")
        + cross_entropy(model.sentiment_head(pooled), labels[:, 1], reduction="sum")
    )
