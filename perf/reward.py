"""ASRG's reward at the paper's size (Eq. 13), against a plain generator pass for each pair of labels."""

from dataclasses import replace
from functools import partial
from itertools import product

import cases
from timing import Rival, Timing, clock, race

REVIEWS = {"cpu": 32, "cuda": 256}
PARTS = {"cpu": (1, 4), "cuda": (1,)}


def reward(given, parts=None):
    """The plain side takes the reviews in so many parts."""
    import numpy as np
    import torch
    from plain_asrg import summed_loss
    from trainees import trainee

    from bench.hardware import Hardware

    made = trainee("asrg", given, drawn=REVIEWS[given.device])
    model, reviews = made.network.eval(), made.reviews

    def plainly():
        for rows in np.array_split(np.arange(len(reviews)), parts):
            part = reviews[rows]
            for pair in product(*map(range, model.label_counts)):
                summed_loss(model, replace(part, labels=np.full_like(part.labels, pair)))

    with torch.no_grad(), Hardware.probe(given.device).autocast():
        for _ in range(1 + (given.device == "cuda")):
            start = clock(given.device)
            plainly() if parts else model.log_likelihoods(reviews)
    return Timing(clock(given.device) - start, f"{len(reviews) // (parts or 1)} at once")


def main():
    given = cases.options(__doc__).parse_args()
    passes = Rival("18 generator passes", 2, [partial(reward, given, parts) for parts in PARTS[given.device]])
    race(f"ASRG's reward, {REVIEWS[given.device]} reviews", partial(reward, given), [passes], given.rounds)


if __name__ == "__main__":
    main()
