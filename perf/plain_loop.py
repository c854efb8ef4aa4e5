"""A training loop as one would write it from PyTorch's tutorials."""

import math
from itertools import groupby

import numpy as np
import torch

from bench.training.loop import rate_share


def train(model, loss, count, config, *, scales, bf16=False, at_once=None, seed=0):
    """Yields each batch before its step. `loss` takes indices below `count`, and returns their mean.

    A batch of more than `at_once` examples accumulates its gradient in parts. bf16 has a fused optimiser.
    """
    device, random = next(model.parameters()).device.type, np.random.default_rng(seed)

    def rate(named):
        return config.learning_rate * scales.get(named[0].partition(".")[0], 1)

    by_rate = groupby(sorted(model.named_parameters(), key=rate), rate)
    groups = [{"params": [weight for _, weight in named], "lr": own} for own, named in by_rate]
    optimiser = torch.optim.AdamW(groups, weight_decay=config.weight_decay, fused=bf16 or None)
    total = math.ceil(count / config.batch_size) * config.epochs
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: rate_share(step, total, config))
    for _ in range(config.epochs):
        for batch in np.split(random.permutation(count), range(config.batch_size, count, config.batch_size)):
            yield batch
            model.train()
            optimiser.zero_grad()
            for part in np.array_split(batch, math.ceil(len(batch) / (at_once or len(batch)))):
                with torch.autocast(device, torch.bfloat16, bf16):
                    value = loss(part)
                (value * (len(part) / len(batch))).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), config.clip)
            optimiser.step()
            schedule.step()
