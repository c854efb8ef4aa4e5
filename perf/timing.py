"""Time rival ways of doing one job: in turn and in fresh processes, so none warms or starves another."""

import multiprocessing
import os
import resource
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from statistics import median
from unittest.mock import patch

from bench.process import STARTING_ENVIRONMENT, tune_process

QUIET = {"TRANSFORMERS_VERBOSITY": "error", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}

Side = Callable[[], object]
"""Does the job, and returns a `Timing` or a short result. It must pickle, as a `partial` does."""


@dataclass(frozen=True)
class Timing:
    seconds: float
    """For the whole job, or for each unit of it."""
    result: object = ""
    peak_megabytes: float = 0


@dataclass(frozen=True)
class Rival:
    name: str
    target: float | None
    ways: Sequence[Side]
    """Such as its batch sizes. The first round tries them all, and only the fastest counts."""


class Meter:
    """Told of each batch as it starts, it times those between the warm-up and the last one."""

    def __init__(self, device: str, warm_up: int, steps: int) -> None:
        self.device, self.first, self.last = device, warm_up, warm_up + steps
        self.tokens: list[int] = []
        self.times: list[float] = []

    def starting(self, tokens: int) -> None:
        if len(self.tokens) in (self.first, self.last):
            self.times.append(clock(self.device))
            self.peak = peak_megabytes()
        self.tokens.append(tokens)

    @property
    def rate(self) -> float:
        return sum(self.tokens[self.first : self.last]) / (self.times[1] - self.times[0])

    def timing(self, remark: str) -> Timing:
        return Timing(1 / self.rate, f"{self.rate:,.0f} tokens/s, {remark}", self.peak)


def clock(device: str) -> float:
    if device == "cuda":
        sys.modules["torch"].cuda.synchronize()
    return time.perf_counter()


def peak_megabytes() -> float:
    """What torch took from the GPU if one was used, and else the process's."""
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        return torch.cuda.max_memory_reserved() / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def time_in_child(side: Side, tuned: bool = False) -> Timing:
    """Unless the side times itself, the clock covers the call, with any imports inside it.

    A `tuned` child has the command's process-wide settings. Linux starts a child's peak at its parent's,
    so leave heavy imports and data to the sides.
    """
    with (
        patch.dict(os.environ, STARTING_ENVIRONMENT if tuned else QUIET),
        ProcessPoolExecutor(
            1, multiprocessing.get_context("spawn"), tune_process if tuned else None
        ) as child,
    ):
        return child.submit(_time, side).result()


def _time(side: Side) -> Timing:
    start = time.perf_counter()
    result = side()
    timing = result if isinstance(result, Timing) else Timing(time.perf_counter() - start, result)
    return replace(timing, peak_megabytes=timing.peak_megabytes or peak_megabytes())


def race(job: str, ours: Side, rivals: Sequence[Rival], rounds: int) -> None:
    """Taking turns spreads a busy spell of the machine over all sides."""
    own, theirs = [], {rival.name: [] for rival in rivals}
    ways = {rival.name: rival.ways for rival in rivals}
    for _ in range(rounds):
        own.append(time_in_child(ours, tuned=True))
        for name, runs in theirs.items():
            best, way = min(((time_in_child(way), way) for way in ways[name]), key=lambda run: run[0].seconds)
            ways[name] = [way]
            runs.append(best)
    print(job)
    _print_row("ours", own, "")
    for rival in rivals:
        ratios = [run.seconds / mine.seconds for mine, run in zip(own, theirs[rival.name], strict=True)]
        verdict = f"ours {median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f})"
        if rival.target:
            verdict += f", target {rival.target:g}x {'met' if median(ratios) >= rival.target else 'MISSED'}"
        _print_row(rival.name, theirs[rival.name], verdict)


def _print_row(name: str, runs: Sequence[Timing], verdict: str) -> None:
    middle = sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]
    seconds = f"{middle.seconds:.2f} s" if middle.seconds > 0.05 else ""
    print(
        f"  {name:<28}{seconds:>9}{middle.peak_megabytes:7,.0f} MB  {verdict:<48}{middle.result}", flush=True
    )
