"""Progress on stderr: a live bar on a terminal, and an occasional line in a log."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar

T = TypeVar("T")

_SECONDS_BETWEEN_LOG_LINES = 30


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def bar(title: str, total: int, done: int = 0) -> Iterator[Callable[[int], None]]:
    """Yield a function that takes how much of `total` is done."""
    if not sys.stderr.isatty():
        yield _log_lines(title, total, done)
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task(escape(title), total=total, completed=done)
        yield lambda done: progress.update(task, completed=done)


def track(title: str, items: Iterable[T]) -> Iterator[T]:
    listed = list(items)
    with bar(title, len(listed)) as show:
        for done, item in enumerate(listed, 1):
            yield item
            show(done)


def _log_lines(title: str, total: int, first: int) -> Callable[[int], None]:
    started = logged = time.monotonic()

    def show(done: int) -> None:
        nonlocal logged
        now = time.monotonic()
        if now - logged >= _SECONDS_BETWEEN_LOG_LINES and first < done <= total:
            logged = now
            left = timedelta(seconds=round((now - started) * (total - done) / (done - first)))
            say(f"{title}: {done / total:.0%}, {left} left")

    return show
