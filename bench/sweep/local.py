"""Does a sweep's steps on this machine, each in a process of its own, so that a crash stops no other."""

import multiprocessing
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path

from bench.progress import say
from bench.sweep.steps import Report, SharedStep, Step, attempt, log_folder
from bench.workspace import Workspace

Slot = Mapping[str, str]
"""Room for one process: the variables that give it its share of the machine."""

_LONGEST_MESSAGE = 4000  # what a pipe takes without a reader


@dataclass(frozen=True)
class _Worker:
    step: Step
    slot: Slot
    process: BaseProcess
    outcome: Connection
    log: Path | None


def local_slots(workspace: Workspace, jobs: int | None) -> list[Slot]:
    """By default one for each GPU, or else one."""
    import torch

    gpus = []
    if workspace.hardware.device == "cuda":
        named = os.environ.get("CUDA_VISIBLE_DEVICES")
        count = torch.cuda.device_count()
        gpus = named.split(",")[:count] if named else list(map(str, range(count)))
    return share(jobs or len(gpus) or 1, torch.get_num_threads(), gpus)


def share(jobs: int, threads: int, gpus: Sequence[str]) -> list[Slot]:
    slots = [{"OMP_NUM_THREADS": str(max(1, threads // jobs))} for _ in range(jobs)]
    return [
        slot | ({"CUDA_VISIBLE_DEVICES": gpus[number % len(gpus)]} if gpus else {})
        for number, slot in enumerate(slots)
    ]


def run_locally(shared: Sequence[SharedStep], with_runs: bool, slots: Sequence[Slot], report: Report) -> None:
    """With one slot, progress goes to the terminal; with more, to a log for each step."""
    ready: list[Step] = list(shared)
    free, workers = list(slots), dict[int, _Worker]()
    try:
        while ready or workers:
            while ready and free:
                worker = _start(ready.pop(0), free.pop(0), logged=len(slots) > 1)
                workers[worker.process.sentinel] = worker
            ended = wait(list(workers))
            for worker in [workers.pop(sentinel) for sentinel in list(workers) if sentinel in ended]:
                free.append(worker.slot)
                report(worker.step, fault := _fault(worker))
                if isinstance(worker.step, SharedStep) and with_runs and not fault:
                    ready += worker.step.runs
            ready.sort(key=lambda step: (not isinstance(step, SharedStep), step.job.seed))
    finally:
        for worker in workers.values():
            worker.process.kill()
            worker.process.join()


def _start(step: Step, slot: Slot, logged: bool) -> _Worker:
    say(f"Started: {step.title}")
    context, log = multiprocessing.get_context("spawn"), log_folder(step) / "log.txt" if logged else None
    outcome, theirs = context.Pipe(duplex=False)
    process = context.Process(target=_work, args=(step, theirs, log))
    with _variables(slot):
        process.start()
    theirs.close()
    return _Worker(step, slot, process, outcome, log)


def _work(step: Step, outcome: Connection, log: Path | None) -> None:
    with suppress(OSError):  # with no room for a log, the step itself says so
        if log:
            log.parent.mkdir(parents=True, exist_ok=True)
            os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666), 2)
    os.dup2(2, 1)  # stdout is for the sweep's own results
    with suppress(KeyboardInterrupt):
        outcome.send_bytes((attempt(step) or "")[:_LONGEST_MESSAGE].encode(errors="replace"))


def _fault(worker: _Worker) -> str | None:
    worker.process.join()
    try:
        with worker.outcome:
            fault = worker.outcome.recv_bytes().decode()
    except EOFError:
        fault = (
            f"Its process ended with status {worker.process.exitcode}; -9 usually means too little memory. "
            "Repeat the command to resume, perhaps with fewer --jobs."
        )
    return (f"{fault}\nIts log is {worker.log}" if worker.log else fault) if fault else None


@contextmanager
def _variables(slot: Slot) -> Iterator[None]:
    """A new process must have them before it imports anything."""
    before = dict(os.environ)
    os.environ.update(slot)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
