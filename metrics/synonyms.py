"""WordNet 3.0's synonyms from the packaged table, found as NLTK's `synsets` finds them.

The table is sorted text that `scripts/build_wordnet_table.py` writes, with two kinds of line:

    n = brew brewage brew        the one-word names in all senses of the noun "brew"
    n > geese goose              the base forms of an irregular noun
"""

import gzip
from bisect import bisect_left
from functools import cache, lru_cache
from pathlib import Path

from bench.metrics.tokens import MEMO_SIZE

TABLE = Path(__file__).with_name("wordnet") / "synonyms.txt.gz"
PARTS_OF_SPEECH = "nvar"


@lru_cache(MEMO_SIZE)
def synonyms(word: str) -> frozenset[str]:
    """The one-word lemma names of every synset of a lower-case word."""
    return frozenset(
        name
        for part in PARTS_OF_SPEECH
        for form in (word, *_base_forms(word, part))
        for name in _look_up(f"{part} = {form} ")
    )


def _base_forms(word: str, part: str) -> list[str]:
    """An irregular word's listed forms, or else the result of each suffix rule, applied once."""
    return _look_up(f"{part} > {word} ") or [
        word.removesuffix(suffix) + ending for suffix, ending in _suffix_rules(part) if word.endswith(suffix)
    ]


@cache
def _suffix_rules(part: str) -> list[tuple[str, str]]:
    from nltk.corpus.reader.wordnet import WordNetCorpusReader

    return list(WordNetCorpusReader.MORPHOLOGICAL_SUBSTITUTIONS[part])


def _look_up(key: str) -> list[str]:
    # Bisection spares each start of the program the building of a dictionary.
    lines = _lines()
    at = bisect_left(lines, key)
    return lines[at].removeprefix(key).split() if at < len(lines) and lines[at].startswith(key) else []


@cache
def _lines() -> list[str]:
    return gzip.decompress(TABLE.read_bytes()).decode("ascii").splitlines()
