"""Time rival ways of doing one job: in turn and in fresh processes, so none warms or starves another."""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from statistics import median

Side = Callable[[], object]
"""Does the job, and returns a `Timing` or a short result. It must pickle, as a `partial` does."""


@dataclass(frozen=True)
class Timing:
    seconds: float
    """For the whole job, or for each unit of it."""
    result: object = ""
    peak_megabytes: float = 0


class Meter:
    """Told of each batch as it starts, it times those between the warm-up and the last one."""

    def __init__(self, device: str, warm_up: int, steps: int) -> None:
        self.device, self.first, self.last = device, warm_up, warm_up + steps
        self.tokens: list[int] = []
        self.times: list[float] = []

    def starting(self, tokens: int) -> None:
        if len(self.tokens) in (self.first, self.last):
            self.times.append(clock(self.device))
        self.tokens.append(tokens)

    @property
    def seconds(self) -> float:
        return self.times[1] - self.times[0]

    def timing(self) -> Timing:
        rate = sum(self.tokens[self.first : self.last]) / self.seconds
        return Timing(1 / rate, f"{rate:,.0f} tokens/s")


def clock(device: str) -> float:
    if device == "cuda":
        sys.modules["torch"].cuda.synchronize()
    return time.perf_counter()


def time_in_child(side: Side) -> Timing:
    """Unless the side times itself, the clock covers the call, with any imports inside it.

    The peak is the GPU's if one was used, and else the process's. Linux starts a child's peak at its
    parent's, so leave heavy imports and data to the sides.
    """
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
        return child.submit(_time, side).result()


def _time(side: Side) -> Timing:
    start = time.perf_counter()
    result = side()
    timing = result if isinstance(result, Timing) else Timing(time.perf_counter() - start, result)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        peak = torch.cuda.max_memory_allocated()
    return replace(timing, peak_megabytes=peak / 1e6)


def race(job: str, ours: Side, rivals: Mapping[str, tuple[Side, float | None]], rounds: int) -> None:
    """Each rival comes with its target. Taking turns spreads a busy spell of the machine over all sides."""
    sides = {"ours": (ours, None), **rivals}
    timings: dict[str, list[Timing]] = {name: [] for name in sides}
    for _ in range(rounds):
        for name, (side, _) in sides.items():
            timings[name].append(time_in_child(side))
    print(job)
    for name, runs in timings.items():
        ratio = median(run.seconds / own.seconds for own, run in zip(timings["ours"], runs, strict=True))
        target, middle = sides[name][1], sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]
        verdict = f"ours {ratio:.2f}x" * (name != "ours")
        verdict += f", target {target:g}x {'met' if ratio >= target else 'MISSED'}" if target else ""
        seconds = f"{middle.seconds:.2f} s" if middle.seconds > 0.05 else ""
        print(
            f"  {name:<28}{seconds:>9}{middle.peak_megabytes:7,.0f} MB  {verdict:<32}{middle.result}",
            flush=True,
        )
