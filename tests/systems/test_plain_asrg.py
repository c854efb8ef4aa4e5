"""The padded generator that the speed benchmarks race is the same model as ours."""

import plain_asrg
import torch

import tiny


def test_loss_and_gradients_equal_the_padded_generators(device):
    model, twin = (tiny.network("asrg", device) for _ in range(2))
    reviews = tiny.as_arrays(tiny.REVIEWS)
    ours = model.loss(reviews, torch.ones(reviews.labels.shape, device=device))
    tiny.assert_same_loss(model, ours, twin, plain_asrg.summed_loss(twin, reviews))
