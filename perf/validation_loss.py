"""Whether the fast training learns as much as a plain loop: the best validation loss of a real stage.

The plain loop draws batches at random, pads them, and takes each one's mean loss in fp32. Both sides
shuffle with the same random numbers, since the order alone can move the loss by as much as the tolerance.
"""

import math
from functools import partial
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import cases
from timing import time_in_child

TOLERANCE = 0.01


def validation_loss(name, given, plainly, seed):
    import numpy as np
    from trainees import trainee

    from bench.hardware import Hardware
    from bench.training.loop import Trainer

    made, earlier = trainee(name, given, seed=seed), []
    training = made.training.model_copy(update={"checks_per_epoch": 1, "patience": made.training.epochs})
    if plainly:
        per_epoch = math.ceil(len(made.lengths) / training.batch_size)
        for step, _ in enumerate(made.train_plainly(training, seed=seed)):
            if step and step % per_epoch == 0:
                earlier.append(made.validation_loss())
    else:
        dice = np.random.default_rng(seed)

        class SameDice(Trainer):
            def _dice(self, _stage, _epoch):
                return dice

        with TemporaryDirectory() as folder:
            made.train(SameDice(Hardware.probe(given.device), seed, Path(folder)), training)
    return min([*earlier, made.validation_loss()])


def mean_loss(name, given, plainly):
    """Over the seeds, and a description of the runs."""
    sides = (partial(validation_loss, name, given, plainly, seed) for seed in range(given.seeds))
    runs = [time_in_child(side, tuned=not plainly) for side in sides]
    losses, peak = [run.result for run in runs], max(run.peak_megabytes for run in runs)
    return mean(losses), f"{mean(losses):.4f} ({min(losses):.4f} to {max(losses):.4f}, {peak:,.0f} MB)"


def main():
    parser = cases.options(__doc__, timed=False)
    parser.add_argument("systems", nargs="*", default=["asrg", "alsecond", "t5", "bert-gen"])
    parser.add_argument("--seeds", type=int, default=2)
    given = parser.parse_args()
    for name in given.systems:
        (ours, our_runs), (plain, plain_runs) = (mean_loss(name, given, plainly) for plainly in (False, True))
        gap = ours / plain - 1
        print(
            f"Validation loss of {name}: ours {our_runs}, plain {plain_runs}, "
            f"{gap:+.2%}, target {TOLERANCE:.0%} {'met' if abs(gap) <= TOLERANCE else 'MISSED'}",
            flush=True,
        )


if __name__ == "__main__":
    main()
