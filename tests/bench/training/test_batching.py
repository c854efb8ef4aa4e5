import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bench.training.batching import like_length_batches


@given(st.lists(st.integers(1, 50), min_size=1, max_size=200), st.integers(1, 9))
def test_an_epoch_has_every_example_once_in_the_fewest_batches(lengths, size):
    batches = like_length_batches(np.array(lengths), size, np.random.default_rng(0))
    assert sorted(np.concatenate(batches)) == list(range(len(lengths)))
    assert len(batches) == -(-len(lengths) // size)


def test_batches_hold_like_lengths():
    random = np.random.default_rng(0)
    lengths = random.integers(1, 100, 2048)
    assert np.mean([np.ptp(lengths[batch]) for batch in like_length_batches(lengths, 16, random)]) < 10
