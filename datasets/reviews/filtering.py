"""The ASRG paper's length filters, applied once to a stream of raw reviews."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from bench import Example, Plan
from bench.prepared import from_line, to_line
from bench.progress import say
from bench.store import read_json, write_json
from bench.text import split_sentences, tokenise

_REVIEWS_BETWEEN_REPORTS = 250_000
_LONGEST_TOKEN = 40  # on average; it bounds the text that is worth splitting at all


@dataclass(frozen=True, slots=True)
class RawReview:
    plan: Plan
    text: str


@dataclass(frozen=True)
class Filtered:
    """The reviews that passed, on disk. Each pass over them streams."""

    folder: Path

    def __iter__(self) -> Iterator[Example]:
        with (self.folder / "reviews.jsonl").open("rb") as file:
            yield from map(from_line, file)

    @property
    def dropped(self) -> dict[str, int]:
        dropped: dict[str, int] = read_json(self.folder / "dropped.json")
        return dropped


def write_filtered(folder: Path, raw: Iterable[RawReview | str], max_sentences: int, max_tokens: int) -> None:
    """A string in `raw` stands for a review that its reader left out, and says why."""
    dropped: Counter[str] = Counter()
    with (folder / "reviews.jsonl").open("wb") as file:
        for count, review in enumerate(raw, 1):
            kept = review if isinstance(review, str) else _filter(review, max_sentences, max_tokens)
            if isinstance(kept, str):
                dropped[kept] += 1
            else:
                file.write(to_line(kept))
            if count % _REVIEWS_BETWEEN_REPORTS == 0:
                say(f"Read {count:,} reviews")
    write_json(folder / "dropped.json", dropped)


def rating_level(rating: float, best: float) -> int:
    """Five equal bands of any scale."""
    return max(1, math.ceil(round(5 * rating / best, 6)))


def _filter(review: RawReview, max_sentences: int, max_tokens: int) -> Example | str:
    most = max_sentences * max_tokens
    if len(review.text) > most * _LONGEST_TOKEN or len(review.text.split()) > most:
        return "too long"
    sentences = split_sentences(review.text)
    if not any(map(str.isalnum, review.text)):
        return "empty"
    if len(sentences) > max_sentences or any(len(tokenise(sentence)) > max_tokens for sentence in sentences):
        return "too long"
    return Example(review.plan, tuple(sentences))
