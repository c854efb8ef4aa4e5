"""Whether the fast training learns as much as a plain loop: the validation loss after an epoch of ASTE.

The plain loop draws batches at random, pads them, and takes each one's mean loss in fp32.
"""

import random
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cases
from timing import time_in_child

TOLERANCE = 0.01


def validation_loss(name, given, plainly):
    from bench.process import tune_process

    if not plainly:
        tune_process()
    import torch

    from bench.systems.transformer.finetuning import Finetuning
    from bench.training.loop import Trainer

    made = cases.system(name, given, cases.RIVALS_DROPOUT)
    training = made.training.model_copy(update={"epochs": 1, "checks_per_epoch": 1})
    with TemporaryDirectory() as folder:
        trainer = Trainer(made.workspace.hardware, 0, Path(folder))
        network = trainer.build("network", partial(made.build, made.new_pieces([])))
        splits = (cases.sentences(given.offline, split) for split in ("train", "validation"))
        tuning = Finetuning(network, *splits, trainer)
        if plainly:
            train_plainly(name, made, network, tuning.labelled, training)
        else:
            tuning.train("compared", training)
    with torch.no_grad():
        network.eval()
        return tuning._validation_loss()


def train_plainly(name, made, network, items, training):
    import plain_transformers
    import torch
    from transformers import get_linear_schedule_with_warmup

    random.seed(0)
    model, loss, copy_back = plain_transformers.rival(name, made, network)
    batches = torch.utils.data.DataLoader(items, training.batch_size, shuffle=True, collate_fn=list)
    weights = list(model.to(network.device).train().parameters())
    optimiser = torch.optim.AdamW(weights, training.learning_rate, weight_decay=training.weight_decay)
    schedule = get_linear_schedule_with_warmup(optimiser, training.warmup * len(batches), len(batches))
    for batch in batches:
        optimiser.zero_grad()
        loss(batch).backward()
        torch.nn.utils.clip_grad_norm_(weights, training.clip)
        optimiser.step()
        schedule.step()
    copy_back()


def main():
    parser = cases.options(__doc__, timed=False)
    parser.add_argument("systems", nargs="*", default=["alsecond", "t5", "bert-gen"])
    given = parser.parse_args()
    for name in given.systems:
        ours, plain = (time_in_child(partial(validation_loss, name, given, side)) for side in (False, True))
        gap = ours.result / plain.result - 1
        print(
            f"Validation loss of {name}: ours {ours.result:.4f} in {ours.seconds:.0f} s, "
            f"plain {plain.result:.4f} in {plain.seconds:.0f} s, "
            f"{gap:+.2%}, target {TOLERANCE:.0%} {'met' if abs(gap) <= TOLERANCE else 'MISSED'}",
            flush=True,
        )


if __name__ == "__main__":
    main()
