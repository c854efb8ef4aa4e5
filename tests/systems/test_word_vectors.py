import numpy as np
import torch

from bench.systems.asrg.word_vectors import shared_sentences, word_vectors
from bench.systems.recurrent.reviews import Sequences


def test_counts_are_of_sentences_that_hold_both_words():
    sentences = np.random.default_rng(0).integers(9, size=(5000, 4)).tolist()
    expected = [[sum(a != b and a in s and b in s for s in sentences) for b in range(9)] for a in range(9)]
    assert shared_sentences(Sequences.of(sentences), 9).tolist() == expected


def test_words_with_the_same_company_get_the_same_vector():
    vectors = word_vectors(Sequences.of([[0, 4], [1, 4], [2, 5], [3, 5]]), 7, 16)
    torch.testing.assert_close(vectors[0], vectors[1], atol=0.01, rtol=0)
    assert abs(vectors[0] @ vectors[2]) < 1e-3 < vectors[0] @ vectors[0]
    assert not vectors[6].any()
