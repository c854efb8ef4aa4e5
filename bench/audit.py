"""Counts, afresh, the held-out texts that anything would learn from under the settings in use."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from bench.errors import UserError
from bench.examples import Example
from bench.overlap import Screened, screen
from bench.prepared import PreparedData
from bench.registry import SYSTEMS
from bench.scoring import choose_metrics
from bench.workspace import Workspace


def audit(data: PreparedData, workspace: Workspace) -> Iterator[dict[str, Any]]:
    """A row for each source of training text."""
    validation, test, found = data.split("validation"), data.split("test"), data.summary.overlap
    yield _row("train", Screened(data.split("train"), found["train"]), validation, test)
    yield _row("validation", Screened(validation, found["validation"]), [], test)
    if pool := data.pool():
        yield _row("pool", Screened(pool, found["pool"]), validation, test)
    for name, load in _outside_sources(data, workspace).items():
        try:
            yield _row(name, load(), validation, test)
        except UserError as error:
            yield {"source": name, "unchecked": str(error)}


def _outside_sources(data: PreparedData, workspace: Workspace) -> dict[str, Callable[[], Screened]]:
    task, sources = data.summary.task, dict[str, Callable[[], Screened]]()
    for metric in choose_metrics(workspace, task):
        sources |= metric.outside_texts(data)
    for name, plugin in SYSTEMS.loadable(workspace.settings).items():
        if task in plugin.tasks:
            with suppress(UserError):  # a system with faulty settings learns nothing
                sources |= SYSTEMS.create(name, workspace).outside_texts(data)
    return sources


def _row(
    name: str, source: Screened, validation: Sequence[Example], test: Sequence[Example]
) -> dict[str, Any]:
    texts = {example.text for example in source.examples}
    return {
        "source": name,
        "texts": len(source.examples),
        "found": source.overlap,
        "test_exact": sum(example.text in texts for example in test),
        "test_normalised": screen(test, source.examples).overlap,
        "validation_normalised": screen(validation, source.examples).overlap,
    }
