"""Training speed against plain padded loops, on real text. Rates count real tokens.

The batch size is part of what is trained, so both sides have the same. The plain loop may accumulate it in
parts, and gets the size of part that is fastest.
"""

from functools import partial

import cases
from timing import Meter, Rival, race, time_in_child

BATCH_SIZES = {"asrg": 256, "alsecond": 32, "t5": 32, "bert-gen": 32}
PARTS = {"asrg": {"cpu": (4, 16), "cuda": (1, 2)}, "transformer": {"cpu": (1, 2, 4), "cuda": (1,)}}
# Steps to warm up, and timed.
STEPS = {"asrg": {"cpu": (1, 2), "cuda": (8, 48)}, "transformer": {"cpu": (2, 4), "cuda": (4, 300)}}


def kind(name):
    return "asrg" if name == "asrg" else "transformer"


def set_up(name, given):
    from trainees import trainee

    steps, size = STEPS[kind(name)][given.device], given.batch_size or BATCH_SIZES[name]
    made = trainee(name, given, drawn=(sum(steps) + 1) * size)
    training = made.training.model_copy(update={"epochs": 1, "batch_size": size, "checks_per_epoch": 1})
    return made, training, Meter(given.device, *steps)


def ours(name, given):
    from metered import time_training

    made, training, meter = set_up(name, given)
    return time_training(lambda trainer: made.train(trainer, training), meter)


def plain(name, given, bf16, parts):
    made, training, meter = set_up(name, given)
    at_once = max(1, training.batch_size // parts)
    for batch in made.train_plainly(training, bf16=bf16, at_once=at_once):
        meter.starting(int(made.lengths[batch].sum()))
        if len(meter.times) == 2:
            break
    return meter.timing(f"{at_once} at once")


def precision(device):
    from bench.hardware import Hardware

    return Hardware.probe(device).precision


def rivals(name, given):
    def ways(bf16):
        return [partial(plain, name, given, bf16, parts) for parts in PARTS[kind(name)][given.device]]

    if time_in_child(partial(precision, given.device)).result == "fp32":
        return [Rival("plain fp32", 1, ways(False))]
    fused = Rival("plain bf16, fused optimiser", 2, ways(True))
    return [Rival("plain fp32", 4, ways(False)), fused] if given.device == "cpu" else [fused]


def main():
    parser = cases.options(__doc__)
    parser.add_argument("--batch-size", type=int, help="by default, 256 reviews or 32 sentences")
    parser.add_argument("systems", nargs="*", default=list(BATCH_SIZES))
    given = parser.parse_args()
    for name in given.systems:
        job = f"Training {name}, {given.batch_size or BATCH_SIZES[name]} a batch"
        race(job, partial(ours, name, given), rivals(name, given), given.rounds)


if __name__ == "__main__":
    main()
