"""Beer reviews from RateBeer (McAuley, Leskovec and Jurafsky, 2012), in either of its two layouts."""

import ast
import html
import json
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from bench import Plan, UserError
from bench.datasets.reviews.config import CorpusConfig
from bench.datasets.reviews.corpus import ReviewCorpus
from bench.datasets.reviews.filtering import RawReview, rating_level
from bench.download import download
from bench.store import NotCached
from bench.tabular import Row, make_row, open_bytes, require, text_lines

_FILES = tuple(f"[Rr]ate[Bb]eer{suffix}" for suffix in (".json", ".json.gz", ".txt", ".txt.gz"))
_FIELD = re.compile(r"((?:beer|review)/\w+):(.*)", re.IGNORECASE)


class RateBeerConfig(CorpusConfig):
    url: str


class RateBeer(ReviewCorpus):
    """Beer reviews from RateBeer, fetched on first use."""

    config: RateBeerConfig

    def sources(self) -> list[Path]:
        by_hand = f"Put ratebeer.json.gz or Ratebeer.txt.gz in {self.where_to_put_it}"
        return [
            self.find(*_FILES)
            or download(self.workspace.store, self.config.url, "ratebeer.json.gz", _check, by_hand)
        ]

    def missing(self) -> UserError | None:
        try:
            RateBeer(self.name, self.config, self.workspace.cached_only()).sources()
        except NotCached:
            return UserError("Not here yet; it is downloaded (380 MB) on first use.")
        return None

    def raw_reviews(self) -> Iterator[RawReview | str]:
        for row in read_ratebeer(self.sources()[0]):
            text = html.unescape(row.text("review/text"))
            if not text:
                yield "empty"
                continue
            user = require(row, ["beer/beerId", "review/overall"]).text("review/profileName")
            beer = row.text("beer/beerId")
            level = rating_level(fraction(row, "review/overall"), 1)
            yield RawReview(Plan(f"{user}:{beer}", (), user or None, beer or None, level), text)


def read_ratebeer(path: Path) -> Iterator[Row]:
    with open_bytes(path) as file:
        # The dump mixes encodings in a few names and reviews; those bytes become U+FFFD.
        whole = enumerate(text_lines(file, str(path), errors="replace"), 1)
        lines = ((number, part) for number, line in whole for part in line.rstrip().split("\r"))
        for number, line in lines:
            if line.strip():
                layout = _literals if line.lstrip().startswith("{") else _blocks
                yield from layout(chain([(number, line)], lines), path)


def fraction(row: Row, field: str) -> float:
    """Each rating carries its own scale: `4/10` is 0.4 and `4/5` is 0.8."""
    parts = re.fullmatch(r"(\d{1,3}) */ *([1-9]\d{0,2})", row.text(field))
    if not parts or int(parts[1]) > int(parts[2]):
        raise row.fault(f"{field} must be like 13/20, not {row.text(field)!r}.")
    return int(parts[1]) / int(parts[2])


def _literals(lines: Iterator[tuple[int, str]], path: Path) -> Iterator[Row]:
    for number, line in lines:
        if literal := line.strip():
            try:
                fields = json.loads(literal) if literal.startswith('{"') else ast.literal_eval(literal)
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                raise UserError(f"{path}, line {number}: this is not one whole dict literal.") from None
            if fields:  # the dump ends with an empty one
                yield make_row(f"{path}, line {number}", fields)


def _blocks(lines: Iterator[tuple[int, str]], path: Path) -> Iterator[Row]:
    """A block ends where one of its fields comes again, so blank lines may be anywhere or nowhere."""
    fields: dict[str, list[str]] = {}
    where = ""
    for number, line in lines:
        if field := _FIELD.match(line.strip()):
            if field[1] in fields or (field[1].lower().startswith("beer/") and "review/text" in fields):
                yield _block(where, fields)
                fields = {}
            where = where if fields else f"{path}, line {number}"
            fields[field[1]] = [field[2]]
        elif line.strip() and not fields:
            raise UserError(f"{path}, line {number}: expected `beer/name: ...` or a dict literal.")
        elif fields:
            fields[next(reversed(fields))].append(line)
    yield _block(where, fields)


def _block(where: str, fields: dict[str, list[str]]) -> Row:
    return make_row(where, {name: " ".join(parts) for name, parts in fields.items()})


def _check(path: Path) -> None:
    """The dump has no published checksum, but gzip has its own."""
    if next(read_ratebeer(path), None) is None:
        raise UserError("it holds no reviews.")
    with open_bytes(path) as file:
        while file.read(1 << 24):
            pass
