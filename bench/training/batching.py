"""Groups examples into batches."""

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]

_BATCHES_PER_BUCKET = 16  # more would make batches more even, but less random


def random_batches(lengths: Indices, batch_size: int, random: np.random.Generator) -> list[Indices]:
    """One epoch: every index once, whatever the lengths."""
    return _cut(random.permutation(len(lengths)), batch_size)


def like_length_batches(lengths: Indices, batch_size: int, random: np.random.Generator) -> list[Indices]:
    """One epoch: every index once, in random batches of similar lengths."""
    batches = [
        bucket[batch]
        for bucket in random_batches(lengths, batch_size * _BATCHES_PER_BUCKET, random)
        for batch in sorted_batches(lengths[bucket], batch_size)
    ]
    return [batches[index] for index in random.permutation(len(batches))]


def sorted_batches(lengths: Indices, batch_size: int) -> list[Indices]:
    """Every index once, longest first."""
    return _cut(np.argsort(-lengths, kind="stable"), batch_size)


def _cut(indices: Indices, size: int) -> list[Indices]:
    return [indices[start : start + size] for start in range(0, len(indices), size)]
