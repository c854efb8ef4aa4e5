"""Process-wide settings. The command applies them; importing bench never does."""

import ctypes
import gc
import os
import platform
import sys

# glibc's per-thread cache holds on to the scraps between aligned tensors. Freed tensors then never merge, and
# the heap grows with every step of training. Only a process that starts with this variable is rid of it.
STARTING_ENVIRONMENT = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0"}

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_RESTARTED = "BENCH_RESTARTED"  # a privileged interpreter drops GLIBC_TUNABLES, and would restart for ever


def restart_for_training() -> None:
    """Replace this process with the same command under `STARTING_ENVIRONMENT`, unless the user set it."""
    if _has_glibc() and not os.environ.keys() & {*STARTING_ENVIRONMENT, _RESTARTED}:
        environment = os.environ | STARTING_ENVIRONMENT | {_RESTARTED: "1"}
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], environment)


def tune_process() -> None:
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    # By default OpenMP threads spin for milliseconds, which stalls training beside any other busy process.
    os.environ.setdefault("GOMP_SPINCOUNT", "2000")
    for name, value in STARTING_ENVIRONMENT.items():  # for a sweep's workers
        os.environ.setdefault(name, value)
    gc.set_threshold(50_000)  # imports and records make many small objects that all stay
    if _has_glibc():
        # glibc hands large blocks back at once, and every training step then pays to fault them in again.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 1 << 28)
        mallopt(_M_TRIM_THRESHOLD, -1)


def _has_glibc() -> bool:
    return platform.system() == "Linux" and platform.libc_ver()[0] == "glibc"
