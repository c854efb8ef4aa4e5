"""A table before it has a format."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

_TITLES = {
    "aspect-acc": "Aspect",
    "sentiment-acc": "Sentiment",
    "length": "Length",
    "self-bleu-4": "Self-BLEU-4",
}


@dataclass(frozen=True)
class Number:
    value: float
    decimals: int
    interval: Sequence[float] | None = None
    spread: float | None = None
    p: float | None = None

    def __str__(self) -> str:
        text = f"{self.value:,.{self.decimals}f}"
        if self.spread is not None:
            text += f" ({self.spread:.{self.decimals}f})"
        elif self.interval:
            text += f" ±{(self.interval[1] - self.interval[0]) / 2:.{self.decimals}f}"
        return text + "*" * (self.p is not None and self.p < 0.05)


Cell = Number | str


@dataclass
class Table:
    caption: str
    header: list[str] = field(default_factory=list)
    blocks: list[tuple[str, list[list[Cell]]]] = field(default_factory=list)
    """For each dataset: where its numbers come from, and its rows."""
    rows: list[dict[str, Any]] = field(default_factory=list)
    """The same content for programs."""
    notes: list[str] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)
    """What would fill the empty cells."""


def metric_title(metric: str) -> str:
    if metric.startswith("human-"):
        return metric.removeprefix("human-").capitalize()
    if metric.startswith("paper-"):
        return f"paper-{metric_title(metric.removeprefix('paper-'))}"
    return _TITLES.get(metric) or (metric.capitalize() if _is_share(metric) else metric.upper())


def metric_number(metric: str, value: float | None) -> Cell:
    return "" if value is None else Number(value, 3 if _is_share(metric) else 1 if metric == "length" else 2)


def _is_share(metric: str) -> bool:
    return metric.endswith(("acc", "-aspect", "-sentiment")) or metric.removeprefix("paper-").startswith(
        ("dist", "cov")
    )
