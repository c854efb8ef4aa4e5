"""ASRG's training and reward at the paper's sizes, against a plain padded generator.

The reviews are random ids with Yelp's shape, so it needs no data. Rates count real tokens, not padding.
"""

from functools import partial
from typing import Any

import cases
import numpy as np
from timing import Meter, Timing, clock, race

WARM_UP = {"cpu": 1, "cuda": 20}
STEPS = {"cpu": 3, "cuda": 100}
REWARD_REVIEWS = {"cpu": 32, "cuda": 256}


def set_up(device: str, batch_size: int) -> tuple[Any, Any, Any]:
    from bench.registry import SYSTEMS
    from bench.settings import Settings
    from bench.systems.recurrent.reviews import Reviews, Sequences, starts_of
    from bench.systems.recurrent.vocabulary import END, Vocabulary

    random, count = np.random.default_rng(0), batch_size * (WARM_UP[device] + STEPS[device] + 1)
    vocabulary = Vocabulary(*(list(map(str, range(size))) for size in (22_612, 40_014, 34_915, 6)))
    counts = random.binomial(9, 0.43, count) + 1
    lengths = np.clip(random.normal(11.5, 5, counts.sum()).round(), 2, 21).astype(np.int64)
    words = random.zipf(1.1, lengths.sum()) % (len(vocabulary.words) - 3) + 3
    words[lengths.cumsum() - 1] = END
    attributes = random.integers(vocabulary.attribute_counts, size=(count, 3))
    labels = random.integers((6, 3), size=(counts.sum(), 2))
    reviews = Reviews(attributes, counts, starts_of(counts), labels, Sequences(words, lengths))
    return SYSTEMS.configure("asrg", Settings.load(preset="full")), vocabulary, reviews


def ours(device: str, batch_size: int) -> Timing:
    from bench.process import tune_process

    tune_process()
    import torch
    from metered import time_training

    from bench.hardware import Hardware
    from bench.systems.asrg.generator import Generator
    from bench.systems.recurrent.network import summed_objective

    config, vocabulary, reviews = set_up(device, batch_size)
    model = Generator(vocabulary, config).to(device)
    training = config.training.model_copy(update={"epochs": 1, "batch_size": batch_size})

    def loss(indices: Any) -> torch.Tensor:
        batch = reviews[indices]
        return model.loss(batch, torch.ones(batch.labels.shape, device=device))

    return time_training(
        lambda trainer: trainer.train("timed", model, summed_objective(reviews, loss, float, {}), training),
        Hardware.probe(device),
        Meter(device, WARM_UP[device], STEPS[device]),
    )


def plain(device: str, batch_size: int, bf16: bool) -> Timing:
    import torch
    from plain_asrg import PlainGenerator, padded

    (config, vocabulary, reviews), meter = (
        set_up(device, batch_size),
        Meter(device, WARM_UP[device], STEPS[device]),
    )
    model = PlainGenerator(vocabulary, config).to(device)
    optimiser = torch.optim.Adam(model.parameters(), fused=bf16 or None)
    for indices in np.arange(len(reviews)).reshape(-1, batch_size):
        batch = reviews[indices]
        meter.starting(len(batch.words.values))
        optimiser.zero_grad()
        with torch.autocast(device, torch.bfloat16, bf16):
            loss = model(*padded(batch, device))
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 5.0)
        optimiser.step()
    return meter.timing()


def reward(device: str, ours: bool) -> Timing:
    """Eq. 13 for one batch, under all 18 label pairs."""
    if ours:
        from bench.process import tune_process

        tune_process()
    import torch
    from plain_asrg import PlainGenerator, padded

    from bench.hardware import Hardware
    from bench.systems.asrg.generator import Generator

    config, vocabulary, reviews = set_up(device, 256)
    batch = reviews[np.arange(REWARD_REVIEWS[device])]
    model = (Generator if ours else PlainGenerator)(vocabulary, config).to(device).eval()
    targets, slots, attributes, labels, grid = padded(batch, device)
    with torch.no_grad(), Hardware.probe(device).autocast():
        for _ in range(1 + (device == "cuda")):
            start = clock(device)
            if ours:
                model.log_likelihoods(batch)
            for pair in () if ours else range(18):
                model(targets, slots, attributes, labels.new_tensor(divmod(pair, 3)).expand_as(labels), grid)
    return Timing(clock(device) - start)


def main() -> None:
    parser = cases.options(__doc__)
    parser.add_argument("--batch-size", type=int, default=256, help="in reviews; the paper's is 256")
    given = parser.parse_args()
    device, size = given.device, given.batch_size
    rivals = cases.training_rivals(partial(plain, device, size), device)
    race(f"Training ASRG, {size} reviews a batch", partial(ours, device, size), rivals, given.rounds)
    rivals = {"18 generator passes": (partial(reward, device, False), 2)}
    race(
        f"ASRG's reward, {REWARD_REVIEWS[device]} reviews",
        partial(reward, device, True),
        rivals,
        given.rounds,
    )


if __name__ == "__main__":
    main()
