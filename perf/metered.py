"""bench's training loop under a clock, and the share of the machine's matrix-product rate that it reaches."""

from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from timing import clock
from torch.utils.flop_counter import FlopCounterMode

from bench.hardware import Hardware
from bench.training.loop import Trainer

SIDE = {"cpu": 2048, "cuda": 8192}  # of the square matrices that measure the machine
COUNTED_BATCHES = 8


def time_training(train, meter):
    """`train` takes a `Trainer`, and runs one step more than the meter times."""
    batches, counter, hardware = [], FlopCounterMode(display=False), Hardware.probe(meter.device)
    counted = slice(meter.first, min(meter.last, meter.first + COUNTED_BATCHES))

    class Metered(Trainer):
        def _step(self, state, objective, batch, *rest):
            meter.starting(int(objective.lengths[batch].sum()))
            if len(batches) == meter.last:
                with counter:  # counting is slow, so these batches go through again
                    for timed in batches[counted]:
                        self._take_gradients(state, objective, timed)
                        state.optimiser.zero_grad()
            batches.append(batch)
            super()._step(state, objective, batch, *rest)

    with TemporaryDirectory() as folder:
        train(Metered(hardware, 0, Path(folder)))
    best = product_rate(hardware)
    share = counter.get_total_flops() / sum(meter.tokens[counted]) * meter.rate / best
    return meter.timing(f"{share:.0%} of {best / 1e9:,.0f} GFLOPS")


def product_rate(hardware):
    """Operations a second in one large product at the training precision: the best of several."""
    side, kind = SIDE[hardware.device], torch.bfloat16 if hardware.precision == "bf16" else torch.float32
    matrix, seconds = torch.randn(side, side, dtype=kind, device=hardware.device), []
    for _ in range(8):
        start = clock(hardware.device)
        torch.mm(matrix, matrix)
        seconds.append(clock(hardware.device) - start)
    return 2 * side**3 / min(seconds)
