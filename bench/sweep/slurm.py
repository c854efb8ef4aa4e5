"""Does a sweep's steps on Slurm. All are submitted at once, so they outlive the command that waits."""

import inspect
import shutil
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from bench.errors import UserError
from bench.hashing import digest
from bench.progress import say
from bench.store import read_json, write_json
from bench.sweep.steps import Report, SharedStep, Step, attempt, log_folder
from bench.workspace import Workspace

_MOST_TIMEOUTS = 50
_LONGEST_PAUSE = 30.0


@dataclass(frozen=True)
class _Task:
    step: Step

    def __call__(self) -> None:
        import submitit

        fault = attempt(self.step)
        write_json(_outcome_file(self.step, submitit.JobEnvironment().job_id), fault)
        if fault:
            raise SystemExit(1)  # so that Slurm shows it, and drops what depends on it

    def checkpoint(self) -> Any:
        """Asks submitit to requeue. The cache already holds all that is needed to resume."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)


def on_cluster(workspace: Workspace) -> Workspace:
    """The hardware that counts is the nodes', not that of the host that submits."""
    if not find_spec("submitit"):
        raise UserError("--slurm needs submitit. Install it with: pip install submitit")
    if not all(map(shutil.which, ("sbatch", "srun", "squeue"))):
        raise UserError(
            "--slurm needs sbatch, srun and squeue on the PATH. Run it on a cluster's login node."
        )
    return replace(workspace, machine=f"slurm {digest(repr(workspace.settings.section('slurm')))}")


def run_on_slurm(shared: Sequence[SharedStep], with_runs: bool, report: Report) -> None:
    jobs: dict[str, Step] = {}
    try:
        parents = {step: _submit(step, None) for step in shared}
        jobs |= {job: step for step, job in parents.items()}
        runs = [(run, job) for step, job in parents.items() for run in step.runs if with_runs]
        for run, parent in sorted(runs, key=lambda pair: pair[0].job.seed):
            jobs[_submit(run, parent)] = run
        _wait(jobs, report)
    except KeyboardInterrupt:
        say(f"The jobs go on. To stop them: scancel {' '.join(jobs)}")
        raise


def _submit(step: Step, parent: str | None) -> str:
    from submitit import SlurmExecutor
    from submitit.core.utils import FailedJobError

    asked = step.workspace.settings.section("slurm")
    executor = SlurmExecutor(log_folder(step), max_num_timeout=_MOST_TIMEOUTS)
    # A sweep that is repeated while its jobs are queued must not hold a node just to wait for a lock.
    dependencies = ["singleton", *filter(None, [parent and f"afterok:{parent}", asked.get("dependency")])]
    ours = {
        "job_name": f"bench-{log_folder(step).name}-{digest(str(log_folder(step).resolve()))[:4]}",
        "dependency": ",".join(dependencies),
        "stderr_to_stdout": True,
        # Else a checkout's `datasets/` would shadow Hugging Face's.
        "setup": ["export PYTHONSAFEPATH=1", *asked.get("setup", [])],
        "additional_parameters": {"requeue": True, "kill-on-invalid-dep": "yes"}
        | asked.get("additional_parameters", {}),
    }
    try:
        executor.update_parameters(**asked | ours)
        job = executor.submit(_Task(step)).job_id
    except (ValueError, NameError, FailedJobError) as error:
        raise UserError(
            f"Cannot submit with these [slurm] settings. {inspect.cleandoc(str(error))}"
        ) from None
    say(f"Submitted as job {job}: {step.title}")
    return job


def _wait(jobs: dict[str, Step], report: Report) -> None:
    """By squeue, since submitit's own watcher needs accounting, which not every cluster keeps."""
    pause = 0.5
    while jobs:
        time.sleep(pause := min(pause * 1.1, _LONGEST_PAUSE))
        queue = subprocess.run(["squeue", "--me", "--all", "--noheader", "--format=%i"], capture_output=True)
        if queue.returncode:
            say(f"squeue failed, and will be asked again: {queue.stderr.decode(errors='replace').strip()}")
            continue
        for job in [job for job in jobs if job.encode() not in queue.stdout.split()]:
            if step := jobs.pop(job, None):
                report(step, fault := _fault(step, job))
                if fault and isinstance(step, SharedStep):  # Slurm drops its runs
                    for dropped in [other for other in jobs if jobs[other] in step.runs]:
                        del jobs[dropped]


def _fault(step: Step, job: str) -> str | None:
    outcome, logs = _outcome_file(step, job), log_folder(step)
    # Listing the folder also refreshes a network file system's view of it.
    for pickled in logs.glob(f"{job}_*.pkl"):
        pickled.unlink()
    unsaid = f"Job {job} ended without a result: it was cancelled, or ran out of memory or time."
    fault = read_json(outcome) if outcome.exists() else unsaid
    return f"{fault}\nIts log is in {logs}" if fault else None


def _outcome_file(step: Step, job: str) -> Path:
    return log_folder(step) / f"{job}_outcome.json"
