"""The user's own reviews, from a table that bench.toml describes."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import PositiveFloat

from bench import Config, Plan, UserError
from bench.datasets.reviews.config import CorpusConfig
from bench.datasets.reviews.corpus import ReviewCorpus
from bench.datasets.reviews.filtering import RawReview, rating_level
from bench.hashing import digest
from bench.tabular import Row, read_rows

_NO_VALUE = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")
_RATING = re.compile(r"(\d+(?:[.,]\d{1,2})?)(?: *(?:/|out of|of) *([1-9]\d*))?(?: *stars?)?", re.IGNORECASE)


class Columns(Config):
    """The file's name for each. The last three may be absent unless they are named."""

    text: str = "text"
    rating: str = "rating"
    user: str | None = None
    item: str | None = None
    id: str | None = None


class OwnConfig(CorpusConfig):
    file: str
    columns: Columns = Columns()
    best_rating: PositiveFloat = 5


class OwnCorpus(ReviewCorpus):
    """Your own reviews, from a CSV, JSON Lines or Parquet file."""

    config: OwnConfig

    def sources(self) -> list[Path]:
        name = Path(self.config.file).expanduser()
        places = [self.workspace.settings.folder / name, self.workspace.data_folder / self.name / name]
        for path in places:
            if path.is_file():
                return [path]
        raise UserError(f"The reviews of {self.name} are at neither {places[0]} nor {places[1]}.")

    def usual_labels(self) -> list[Path]:
        """Not beside the file: several corpora may share its folder."""
        return super().usual_labels()[:1]

    def reader_settings(self) -> dict[str, Any]:
        return self.config.model_dump(mode="json", include={"columns", "best_rating"})

    def raw_reviews(self) -> Iterator[RawReview | str]:
        columns = self.config.columns
        for row in read_rows(self.sources()[0], [name for name in columns.model_dump().values() if name]):
            text = row.text(columns.text)
            if row.text(columns.rating).casefold() in _NO_VALUE:
                yield "no rating"
                continue
            user, item = _name(row, columns.user or "user"), _name(row, columns.item or "item")
            key = _name(row, columns.id or "id") or digest([user, item, text.split()])
            yield RawReview(Plan(key, (), user, item, self._level(row)), text)

    def _level(self, row: Row) -> int:
        given = row.text(self.config.columns.rating)
        number = row.get(self.config.columns.rating)
        parts = _RATING.fullmatch(f"{number:.2f}" if isinstance(number, float) else given)
        if not parts:
            raise row.fault(f"the rating must be a number such as 4, 4.5 or 8/10, not {given!r}.")
        rating, best = float(parts[1].replace(",", ".")), float(parts[2] or self.config.best_rating)
        if rating > best:
            raise row.fault(
                f"the rating {given} is above the best, {best:g}. Set datasets.{self.name}.best_rating."
            )
        return rating_level(rating, best)


def _name(row: Row, column: str) -> str | None:
    return None if row.text(column).casefold() in _NO_VALUE else row.text(column)
