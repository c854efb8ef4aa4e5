"""Restaurant reviews from the Yelp Open Dataset, streamed from whatever form the user has it in."""

import gzip
import tarfile
import zipfile
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath
from typing import IO, cast

from bench import Plan, UserError
from bench.datasets.reviews.corpus import ReviewCorpus
from bench.datasets.reviews.filtering import RawReview
from bench.tabular import Row, json_rows, open_bytes, require

_ARCHIVES = ("[Yy]elp*.zip", "[Yy]elp*.tar", "[Yy]elp*.tgz", "[Yy]elp*.tar.gz")
_DEEPEST_ARCHIVE = 2  # the download is a tar inside a zip


class Yelp(ReviewCorpus):
    """Restaurant reviews from the Yelp Open Dataset, which users download themselves."""

    def sources(self) -> list[Path]:
        reviews, businesses = (self.find(*_names(kind)) for kind in ("review", "business"))
        if reviews and businesses:
            return [reviews, businesses]
        if archive := self.find(*_ARCHIVES):
            return [archive]
        lone = reviews or businesses
        found = (
            f"Found {lone}, but both the review and the business file are needed."
            if lone
            else "No Yelp data found."
        )
        raise UserError(
            f"{found} Accept Yelp's terms at https://www.yelp.com/dataset, download Yelp-JSON.zip, "
            f"and put it, as it is, in {self.where_to_put_it}"
        )

    def raw_reviews(self) -> Iterator[RawReview | str]:
        sources = self.sources()
        businesses = (require(row, ["business_id", "categories"]) for row in _rows(sources[-1], "business"))
        restaurants = {row.text("business_id") for row in businesses if _is_restaurant(row)}
        for row in _rows(sources[0], "review"):
            business = require(row, ["review_id", "business_id", "stars", "text"]).text("business_id")
            if business not in restaurants:
                yield "not a restaurant"
                continue
            plan = Plan(row.text("review_id"), (), row.text("user_id") or None, business, _stars(row))
            yield RawReview(plan, row.text("text"))


def _names(kind: str) -> tuple[str, str]:
    return f"*{kind}.json", f"*{kind}.json.gz"


def _is_restaurant(business: Row) -> bool:
    categories = business.get("categories") or []  # a list in older releases
    names = categories if isinstance(categories, list) else str(categories).split(",")
    return any(str(name).strip().casefold() == "restaurants" for name in names)


def _stars(review: Row) -> int:
    if review.text("stars") not in ("1", "2", "3", "4", "5"):
        raise review.fault(f"stars must be 1 to 5, not {review.get('stars')!r}.")
    return int(review.text("stars"))


def _rows(path: Path, kind: str) -> Iterator[Row]:
    with open_bytes(path) as file:
        # `open_bytes` has undone any gzip, so the name goes on without it.
        for name, member in _files(str(path).removesuffix(".gz"), file, kind, _DEEPEST_ARCHIVE):
            yield from json_rows(member, str(path) if member is file else name)
            return
    raise UserError(f"{path} holds no yelp_academic_dataset_{kind}.json. It must be Yelp's JSON download.")


def _files(name: str, file: IO[bytes], kind: str, depth: int) -> Iterator[tuple[str, IO[bytes]]]:
    """The files of one kind in a file or an archive. Nothing is unpacked to disk."""
    own_name = PurePosixPath(name).name
    if own_name.startswith("."):  # macOS leaves a shadow of each file
        return
    if any(fnmatch(own_name, pattern) for pattern in _names(kind)):
        yield name, cast(IO[bytes], gzip.open(file)) if name.endswith(".gz") else file  # noqa: SIM115
    elif depth and name.endswith(".zip"):
        with zipfile.ZipFile(file) as archive:
            for inner in archive.namelist():
                with archive.open(inner) as member:
                    yield from _files(f"{name}/{inner}", member, kind, depth - 1)
    elif depth and name.endswith((".tar", ".tgz", ".tar.gz")):
        with tarfile.open(fileobj=file) as tar:
            for entry in tar:
                if entry.isfile() and (content := tar.extractfile(entry)):
                    yield from _files(f"{name}/{entry.name}", content, kind, depth - 1)
