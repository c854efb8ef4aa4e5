"""Process-wide settings. The command applies them; importing bench never does."""

import ctypes
import gc
import os
import platform
import sys
from collections.abc import Callable

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def tune_process() -> None:
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    # By default OpenMP threads spin for milliseconds, which stalls training beside any other busy process.
    os.environ.setdefault("GOMP_SPINCOUNT", "2000")
    gc.set_threshold(50_000)  # imports and records make many small objects that all stay
    if mallopt := _glibc("mallopt"):
        # glibc hands large blocks back at once, and every training step then pays to fault them in again.
        mallopt(_M_MMAP_THRESHOLD, 1 << 28)
        mallopt(_M_TRIM_THRESHOLD, 1 << 29)


def release_freed_memory() -> None:
    """Tensors of ever-changing sizes leave holes in the heap, which count as used until this is called."""
    if trim := _glibc("malloc_trim"):
        trim(0)


def _glibc(name: str) -> Callable[..., int] | None:
    return getattr(ctypes.CDLL(None), name, None) if platform.system() == "Linux" else None
