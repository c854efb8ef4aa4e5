"""Build METEOR's synonym table from WordNet 3.0's source files. `bench.metrics.synonyms` gives the format."""

import argparse
import gzip
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from bench.metrics.synonyms import TABLE

FILE_NAMES = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}
ADJECTIVE_POSITION = re.compile(r"\((?:a|p|ip)\)$")


def synonym_lines(source: Path, part: str) -> Iterator[str]:
    synonyms: dict[str, set[str]] = defaultdict(set)
    for fields in read_records(source / f"data.{FILE_NAMES[part]}"):
        # The fourth field counts the lemmas, in hexadecimal. Each is followed by its sense's id.
        names = [ADJECTIVE_POSITION.sub("", name) for name in fields[4::2][: int(fields[3], 16)]]
        for lemma in names:
            synonyms[lemma.lower()].update(name for name in names if "_" not in name)
    return (" ".join([part, "=", lemma, *sorted(names)]) for lemma, names in synonyms.items() if names)


def exception_lines(source: Path, part: str) -> Iterator[str]:
    # Of two lines for one word, NLTK keeps the later.
    bases = {word: forms for word, *forms in read_records(source / f"{FILE_NAMES[part]}.exc")}
    return (" ".join([part, ">", word, *forms]) for word, forms in bases.items())


def read_records(path: Path) -> list[list[str]]:
    """The fields of each line but those of the licence, which are indented."""
    return [line.split() for line in path.read_text("utf-8").splitlines() if not line.startswith(" ")]


def build_table(source: Path) -> bytes:
    lines = [
        line for part in FILE_NAMES for line in (*synonym_lines(source, part), *exception_lines(source, part))
    ]
    return "".join(f"{line}\n" for line in sorted(lines)).encode("ascii")


def main() -> None:
    parser = argparse.ArgumentParser(description="Build METEOR's synonym table from WordNet 3.0.")
    parser.add_argument("source", type=Path, help="the folder that holds data.noun, noun.exc and the rest")
    parser.add_argument("--output", type=Path, default=TABLE)
    arguments = parser.parse_args()
    noun_data = arguments.source / "data.noun"
    if not noun_data.is_file() or b"WordNet 3.0" not in noun_data.read_bytes()[:4096]:
        parser.error(f"{arguments.source} does not hold WordNet 3.0's data.noun")
    table = build_table(arguments.source)
    # With no name or time in the header, the same source gives the same bytes.
    with arguments.output.open("wb") as file, gzip.GzipFile("", "wb", fileobj=file, mtime=0) as packed:
        packed.write(table)
    print(f"Wrote {arguments.output}: {arguments.output.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
