"""Training speed of AlSeCond, T5 and BERT-Gen, against plain padded loops. Rates count real tokens.

The batch size is part of what is trained, so it is the same on both sides; --batch-size tries another.
"""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cases
from timing import Meter, race

STEPS = {"cpu": (1, 4), "cuda": (8, 30)}  # to warm up, and timed


def set_up(name, given):
    import numpy as np

    made, examples = cases.system(name, given), cases.sentences(given.offline)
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
    from bench.systems.transformer.finetuning import Finetuning
    from bench.training.loop import Trainer

    made, network, examples, meter = set_up(name, given)
    network.to(given.device)

    class Metered(Trainer):
        def _step(self, state, objective, batch, *rest):
            meter.starting(int(objective.lengths[batch].sum()))
            super()._step(state, objective, batch, *rest)

    training = made.training.model_copy(
        update={"epochs": 1, "batch_size": given.batch_size, "checks_per_epoch": 1}
    )
    with TemporaryDirectory() as folder:
        trainer = Metered(made.workspace.hardware, 0, Path(folder))
        Finetuning(network, examples, examples[:1], trainer).train("timed", training)
    return meter.timing()


def plain(name, given, bf16):
    import plain_transformers
    import torch
    import transformers

    made, network, examples, meter = set_up(name, given)
    items, config, folder = network.encode(examples), made.config, made.backbone.folder
    if name == "alsecond":
        gpt2, queries, mark = transformers.GPT2Model.from_pretrained(folder), network.queries, network.mark
        model = torch.nn.ModuleList([gpt2, queries])
        loss = partial(plain_transformers.alsecond_loss, gpt2, queries, mark=mark, config=config)
    elif name == "t5":
        model = transformers.T5ForConditionalGeneration.from_pretrained(folder)
        loss = partial(plain_transformers.t5_loss, model)
    else:
        model, mask = transformers.BertForMaskedLM.from_pretrained(folder), network.mask

        def loss(batch):
            slots = [[mask] * len(item.target) for item in batch]
            return plain_transformers.bert_gen_loss(model, batch, slots, config.label_smoothing)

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
