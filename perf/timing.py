"""Time rival ways of doing one job: in turn and in fresh processes, so none warms or starves another."""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from statistics import median

Side = Callable[[], object]
"""Does the job and returns a short result. It must pickle: a module's function, or a `partial` of one."""


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_megabytes: float
    result: object


def time_in_child(side: Side) -> Timing:
    """The clock covers the call, with any imports inside it; the peak covers the whole process.

    Linux starts a child's peak at its parent's, so leave heavy imports and data to the sides.
    """
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
        return child.submit(_time, side).result()


def _time(side: Side) -> Timing:
    start = time.perf_counter()
    result = side()
    seconds = time.perf_counter() - start
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return Timing(seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit / 1e6, result)


def alternate(sides: Mapping[str, Side], rounds: int) -> dict[str, list[Timing]]:
    """Taking turns spreads a busy spell of the machine over all sides."""
    timings: dict[str, list[Timing]] = {name: [] for name in sides}
    for _ in range(rounds):
        for name, side in sides.items():
            timings[name].append(time_in_child(side))
    return timings


def race(job: str, ours: Side, rival: Side, *, rounds: int, target: float) -> float:
    """Print each side's medians and result, and return the median over rounds of how much faster ours is."""
    timings = alternate({"ours": ours, "rival": rival}, rounds)
    print(job)
    for name, runs in timings.items():
        seconds, peak = median(run.seconds for run in runs), median(run.peak_megabytes for run in runs)
        print(f"  {name:<5} {seconds:7.2f} s {peak:6.0f} MB  {runs[-1].result}")
    turns = zip(timings["ours"], timings["rival"], strict=True)
    ratio = median(theirs.seconds / own.seconds for own, theirs in turns)
    print(f"  {ratio:.1f}x as fast; the target of {target:g}x is {'met' if ratio >= target else 'missed'}")
    return ratio
