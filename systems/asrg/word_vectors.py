"""Word vectors counted from the unlabelled pool, as a start for the classifier's embeddings."""

import numpy as np
import torch
from torch import Tensor

from bench.systems.recurrent.reviews import Sequences

_CONTEXT_WORDS = 3000  # ids are in order of frequency, so these are the commonest
_CHUNK = 4096


def word_vectors(sentences: Sequences, words: int, size: int) -> Tensor:
    """[words, size] with unit variance: the SVD of positive PMI (Levy and Goldberg, 2014)."""
    counts = shared_sentences(sentences, words)
    expected = counts.sum(1, keepdim=True) * counts.sum(0) / counts.sum()
    positive_pmi = (counts / expected).log().nan_to_num(0, 0, 0).clamp(min=0)
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        left, strengths, _ = torch.svd_lowrank(positive_pmi, min(size, *positive_pmi.shape), niter=4)
    vectors = torch.nn.functional.pad(left * strengths.sqrt(), (0, size - len(strengths)))
    return vectors / vectors.std().clamp(min=1e-6)


def shared_sentences(sentences: Sequences, words: int) -> Tensor:
    """[words, context words]: how many sentences hold both."""
    counts = torch.zeros(words, min(words, _CONTEXT_WORDS))
    for start in range(0, len(sentences), _CHUNK):
        chunk = sentences[np.arange(start, min(start + _CHUNK, len(sentences)))]
        present = torch.zeros(words, len(chunk))
        present[chunk.values, np.repeat(np.arange(len(chunk)), chunk.lengths)] = 1
        counts += present.to_sparse() @ present[:_CONTEXT_WORDS].T
    return counts.fill_diagonal_(0)
