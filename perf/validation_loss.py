"""Whether the fast training learns as much as a plain loop: the best validation loss of a real stage.

The plain loop draws batches at random, pads them, and takes each one's mean loss in fp32.
"""

import math
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cases
from timing import time_in_child

TOLERANCE = 0.01


def validation_loss(name, given, plainly):
    from trainees import trainee

    from bench.hardware import Hardware
    from bench.training.loop import Trainer

    made, earlier = trainee(name, given), []
    training = made.training.model_copy(update={"checks_per_epoch": 1, "patience": made.training.epochs})
    if plainly:
        per_epoch = math.ceil(len(made.lengths) / training.batch_size)
        for step, _ in enumerate(made.train_plainly(training)):
            if step and step % per_epoch == 0:
                earlier.append(made.validation_loss())
    else:
        with TemporaryDirectory() as folder:
            made.train(Trainer(Hardware.probe(given.device), 0, Path(folder)), training)
    return min([*earlier, made.validation_loss()])


def main():
    parser = cases.options(__doc__, timed=False)
    parser.add_argument("systems", nargs="*", default=["asrg", "alsecond", "t5", "bert-gen"])
    given = parser.parse_args()
    for name in given.systems:
        ours, plain = (
            time_in_child(partial(validation_loss, name, given, plainly), tuned=not plainly)
            for plainly in (False, True)
        )
        gap = ours.result / plain.result - 1
        print(
            f"Validation loss of {name}: ours {ours.result:.4f}, plain {plain.result:.4f}, "
            f"{gap:+.2%}, target {TOLERANCE:.0%} {'met' if abs(gap) <= TOLERANCE else 'MISSED'}; "
            f"peaks of {ours.peak_megabytes:,.0f} and {plain.peak_megabytes:,.0f} MB",
            flush=True,
        )


if __name__ == "__main__":
    main()
