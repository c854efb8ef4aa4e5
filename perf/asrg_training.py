"""Training speed of ASRG's generator at the paper's sizes, against a plain padded loop.

The reviews are random ids with Yelp's shape, so it needs no data. Rates count real tokens, not padding.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from timing import alternate

WARM_UP = {"cpu": 1, "cuda": 20}
STEPS = {"cpu": 3, "cuda": 100}


def set_up(device: str, batch_size: int) -> tuple[Any, Any, Any]:
    import numpy as np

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


class Meter:
    """Told of each batch as it starts, it times the steps between the warm-up and the last one."""

    def __init__(self, device: str) -> None:
        self.device, self.tokens, self.times = device, [], []

    def starting(self, tokens: int) -> None:
        import torch

        if len(self.tokens) in (WARM_UP[self.device], WARM_UP[self.device] + STEPS[self.device]):
            if self.device == "cuda":
                torch.cuda.synchronize()
            self.times.append(time.perf_counter())
        self.tokens.append(tokens)

    def result(self) -> tuple[float, float]:
        """Tokens a second, and the GPU's peak megabytes."""
        import torch

        rate = sum(self.tokens[WARM_UP[self.device] : -1]) / (self.times[1] - self.times[0])
        return rate, torch.cuda.max_memory_allocated() / 1e6 if self.device == "cuda" else 0


def ours(device: str, batch_size: int) -> tuple[float, float]:
    from bench.process import tune_process

    tune_process()
    import torch

    from bench.hardware import Hardware
    from bench.systems.asrg.generator import Generator
    from bench.systems.recurrent.network import summed_objective
    from bench.training.loop import Trainer

    (config, vocabulary, reviews), meter = set_up(device, batch_size), Meter(device)

    def loss(indices: Any) -> torch.Tensor:
        batch = reviews[indices]
        meter.starting(len(batch.words.values))
        return model.loss(batch, torch.ones(batch.labels.shape, device=device))

    with TemporaryDirectory() as folder:
        trainer = Trainer(Hardware.probe(device), 0, Path(folder))
        model = trainer.build("generator", lambda: Generator(vocabulary, config))
        training = config.training.model_copy(update={"epochs": 1, "batch_size": batch_size})
        trainer.train("timed", model, summed_objective(reviews, loss, float, {}), training)
    return meter.result()


def plain(device: str, batch_size: int, bf16: bool) -> tuple[float, float]:
    import numpy as np
    import torch
    from plain_asrg import PlainGenerator, padded

    (config, vocabulary, reviews), meter = set_up(device, batch_size), Meter(device)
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
    return meter.result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=list(STEPS), default="cpu")
    parser.add_argument("--batch-size", type=int, default=256, help="in reviews; the paper's is 256")
    parser.add_argument(
        "--bf16", action="store_true", help="race a bf16 loop on a CPU too; it needs bf16 hardware"
    )
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    sides: dict[str, Callable[[], object]] = {
        "ours": partial(ours, given.device, given.batch_size),
        "plain fp32": partial(plain, given.device, given.batch_size, False),
    }
    if given.bf16 or given.device == "cuda":
        sides["plain bf16, fused"] = partial(plain, given.device, given.batch_size, True)
    timings: dict[str, Any] = alternate(sides, given.rounds)
    for name, runs in timings.items():
        rate, memory = (
            median(run.result[0] for run in runs),
            median(run.result[1] or run.peak_megabytes for run in runs),
        )
        ratio = median(own.result[0] / run.result[0] for own, run in zip(timings["ours"], runs, strict=True))
        print(f"{name:<18} {rate:10,.0f} tokens/s {memory:7,.0f} MB   ours is {ratio:.2f}x as fast")


if __name__ == "__main__":
    main()
