"""Training speed of AlSeCond, T5 and BERT-Gen, against plain padded loops. Rates count real tokens.

The batch size is part of what is trained, so it is the same on both sides; --batch-size tries another.
"""

from functools import partial

import cases
from timing import Meter, race

STEPS = {"cpu": (1, 4), "cuda": (8, 30)}  # to warm up, and timed


def set_up(name, given):
    import numpy as np

    made, examples = cases.system(name, given, cases.RIVALS_DROPOUT), cases.sentences(given.offline)
    rows = np.random.default_rng(0).integers(
        len(examples), size=(sum(STEPS[given.device]) + 1) * given.batch_size
    )
    return (
        made,
        made.build(made.new_pieces([])),
        [examples[row] for row in rows],
        Meter(given.device, *STEPS[given.device]),
    )


def real_tokens(items):
    return sum(len(item.source) + len(item.target) for item in items)


def ours(name, given):
    from bench.process import tune_process

    tune_process()
    from metered import time_training

    from bench.systems.transformer.finetuning import Finetuning

    made, network, examples, meter = set_up(name, given)
    network.to(given.device)
    training = made.training.model_copy(
        update={"epochs": 1, "batch_size": given.batch_size, "checks_per_epoch": 1}
    )
    return time_training(
        lambda trainer: Finetuning(network, examples, examples[:1], trainer).train("timed", training),
        made.workspace.hardware,
        meter,
    )


def plain(name, given, bf16):
    import plain_transformers
    import torch

    made, network, examples, meter = set_up(name, given)
    items, (model, loss) = network.encode(examples), plain_transformers.rival(name, made, network)[:2]
    del network
    torch.backends.cuda.enable_cudnn_sdp(False)  # it is slow on changing shapes, for either side
    optimiser = torch.optim.AdamW(model.to(given.device).train().parameters(), 1e-4, fused=bf16 or None)
    for start in range(0, len(items), given.batch_size):
        meter.starting(real_tokens(batch := items[start : start + given.batch_size]))
        if len(meter.times) == 2:
            return meter.timing()
        optimiser.zero_grad()
        with torch.autocast(given.device, torch.bfloat16, bf16):
            value = loss(batch)
        value.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
    raise AssertionError


def main():
    parser = cases.options(__doc__)
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument("systems", nargs="*", default=["alsecond", "t5", "bert-gen"])
    given = parser.parse_args()
    for name in given.systems:
        rivals = cases.training_rivals(partial(plain, name, given), given.device)
        race(
            f"Training {name}, {given.batch_size} sentences a batch",
            partial(ours, name, given),
            rivals,
            given.rounds,
        )


if __name__ == "__main__":
    main()
