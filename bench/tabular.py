"""Reads rows from CSV, JSON Lines and Parquet files as people really save them, and writes safe CSV."""

import csv
import gzip
import io
import json
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, cast

from bench.errors import UserError, first_few

MAX_LINE_BYTES = 1 << 24
MAX_LINES_ABOVE_HEADER = 50
TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".parquet")

_FORMULA = re.compile(r"'*[=+\-@\t\r]")


@dataclass(frozen=True, slots=True)
class Row:
    where: str
    """The file and line, for messages."""
    values: Mapping[str, Any]

    def get(self, column: str) -> Any:
        return self.values.get(_column_key(column))

    def text(self, column: str) -> str:
        """A cell as text. An empty or absent one is ''."""
        value = self.get(column)
        if isinstance(value, dict | list):
            raise self.fault(f"{column} must be text, not a {type(value).__name__}.")
        if isinstance(value, float) and (value.is_integer() or value != value):
            value = None if value != value else int(value)  # a column of ids with gaps is saved as floats
        # JSON can hold half of a surrogate pair, which no UTF-8 file can.
        return "" if value is None else str(value).encode(errors="replace").decode().strip()

    def fault(self, message: str) -> UserError:
        return UserError(f"{self.where}: {message}")


def read_rows(path: Path, required: Sequence[str]) -> Iterator[Row]:
    """Stream a table, gzipped or not. Column names match whatever their case and spacing."""
    suffix = table_suffix(path)
    if suffix not in TABLE_SUFFIXES:
        raise UserError(f"{path}: the name must end in one of {', '.join(TABLE_SUFFIXES)}. Save it as CSV.")
    with open_bytes(path) as file:
        if suffix == ".parquet":
            rows = _parquet_rows(file, str(path))
        elif suffix in (".csv", ".tsv"):
            rows = _csv_rows(text_lines(file, str(path)), str(path), required)
        else:
            rows = json_rows(file, str(path))
        yield from (require(row, required) for row in rows)


def require(row: Row, columns: Sequence[str]) -> Row:
    for column in columns:
        if _column_key(column) not in row.values:
            raise row.fault(
                f"there is no {column!r}. It has: {first_few(list(row.values), 12) or 'nothing'}."
            )
    return row


def table_suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Open a file, gzipped or not. A fault in reading it, or an archive inside it, names the file."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            yield cast(IO[bytes], file)
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, tarfile.TarError) as error:
        raise UserError(
            f"{path} is damaged or cut short ({str(error).splitlines()[0]}). Fetch it again."
        ) from None


def text_lines(file: IO[bytes], name: str, errors: str = "strict") -> Iterator[str]:
    """UTF-8 lines with their ends, split at `\\n` only."""
    for number, line in enumerate(iter(partial(file.readline, MAX_LINE_BYTES), b""), 1):
        if len(line) == MAX_LINE_BYTES:
            raise UserError(f"{name}, line {number}: a line may hold at most {MAX_LINE_BYTES >> 20} MB.")
        try:
            text = line.decode("utf-8-sig" if number == 1 else "utf-8", errors)
        except UnicodeDecodeError:
            text = "\0"
        if "\0" in text and errors == "strict":
            raise UserError(f"{name}, line {number}: this is not UTF-8 text. Save the file as UTF-8.")
        yield text


def json_rows(file: IO[bytes], name: str) -> Iterator[Row]:
    """One object a line, or else one list of objects."""
    lines = text_lines(file, name)
    for number, line in enumerate(lines, 1):
        if number == 1 and line.lstrip().startswith("["):
            items = _parse_json(line + "".join(lines), name)
            yield from (make_row(f"{name}, item {place}", item) for place, item in enumerate(items, 1))
        elif line.strip():
            where = f"{name}, line {number}"
            yield make_row(where, _parse_json(line, where))


def make_row(where: str, values: object) -> Row:
    if not isinstance(values, dict):
        raise UserError(f"{where}: expected an object with named fields, not a {type(values).__name__}.")
    return Row(where, {_column_key(str(key)): value for key, value in values.items()})


def to_csv(rows: Iterable[Sequence[object]]) -> str:
    """CSV in which no text cell can be taken for a formula."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row]
        for row in rows
    )
    return text.getvalue()


def unguard(cell: str) -> str:
    """Undo what `to_csv` did to a cell that looked like a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


@lru_cache(maxsize=1024)
def _column_key(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def _parse_json(text: str, where: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{where}: this is not valid JSON ({error}). Put one object on each line.") from None


def _csv_rows(lines: Iterator[str], name: str, required: Sequence[str]) -> Iterator[Row]:
    csv.field_size_limit(MAX_LINE_BYTES)
    lines = (
        part for line in lines for part in io.StringIO(line, newline="")
    )  # a Mac's Excel may end lines in CR
    head = list(islice(lines, MAX_LINES_ABOVE_HEADER))
    skipped, delimiter, header = _find_header(head, name, required)
    if repeated := [key for key in header if key and header.count(key) > 1]:
        raise UserError(f"{name}, line {skipped}: the column {repeated[0]!r} is there twice.")
    width = max(place for place, key in enumerate(header, 1) if key)
    reader = csv.reader(chain(head[skipped:], lines), delimiter=delimiter, strict=True, skipinitialspace=True)
    where = f"{name}, line {skipped + 1}"
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells[width:]):
                raise UserError(
                    f"{where}: more cells than the header has. Quote any text that holds {delimiter!r}."
                )
            # In a table of one column, a quoted empty cell is a value; elsewhere an empty row is nothing.
            if (any(map(str.strip, cells)) or (len(header) == 1 and cells)) and not _is_header(cells, header):
                yield Row(where, dict(zip(header, chain(cells, [""] * len(header)), strict=False)))
            where = f"{name}, line {skipped + reader.line_num + 1}"
    except csv.Error as error:
        raise UserError(f"{where}: this is not valid CSV ({error}). Check its quotes.") from None


def _is_header(cells: list[str], header: list[str]) -> bool:
    """Files that were joined end to end repeat their header."""
    return len(header) > 1 and all(
        len(cell) < 100 and _column_key(cell) == key for cell, key in zip(cells, header, strict=False)
    )


def _find_header(lines: list[str], name: str, required: Sequence[str]) -> tuple[int, str, list[str]]:
    """The first line that names the required columns: its number, its separator and its keys."""
    wanted = set(map(_column_key, required))
    for number, line in enumerate(lines, 1):
        for delimiter in "\t,;|" if table_suffix(Path(name)) == ".tsv" else ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if wanted <= set(keys := list(map(_column_key, cells))):
                return number, delimiter, keys
    first = next((line.strip()[:120] for line in lines if line.strip()), "")
    raise UserError(f"{name}: no header line names the columns {', '.join(required)}. It starts: {first!r}")


def _parquet_rows(file: IO[bytes], name: str) -> Iterator[Row]:
    import pyarrow.parquet

    try:
        rows = chain.from_iterable(
            batch.to_pylist() for batch in pyarrow.parquet.ParquetFile(file).iter_batches(4096)
        )
        yield from (make_row(f"{name}, row {number}", row) for number, row in enumerate(rows, 1))
    except pyarrow.ArrowException as error:
        raise UserError(f"{name}: this is not a readable Parquet file ({error}).") from None
