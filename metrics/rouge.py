"""ROUGE-L F1, as rouge-score computes it, but with letters outside ASCII kept."""

import re
import unicodedata
from collections.abc import Sequence

from bench.metric import Metric, Sample, Score
from bench.metrics.signature import signature
from bench.metrics.tokens import normalised

# A combining mark may continue a word but not start one: emoji carry such marks too.
_WORD = re.compile(r"[^\W_][a-z0-9\x80-\U0010ffff]*")
_OUTSIDE_ASCII = re.compile(r"[^\x00-\x7f]")


class RougeL(Metric):
    """Counts: the output's F1."""

    def score(self, sample: Sample) -> Score:
        scores = [
            _f1(words(output.text), words(reference))
            for output, reference in zip(sample.outputs, sample.references, strict=True)
        ]
        return Score.mean(
            scores,
            signature("rouge-l", "rouge-score", measure="f1", stem="no", tok="rouge+letters"),
        )


def words(text: str) -> list[str]:
    """Runs of ASCII digits and of letters in any script."""
    return _WORD.findall(_OUTSIDE_ASCII.sub(_letter_or_space, normalised(text)))


def _letter_or_space(character: re.Match[str]) -> str:
    return character[0] if unicodedata.category(character[0])[0] in "LM" else " "


def _f1(output: Sequence[str], reference: Sequence[str]) -> float:
    return 200 * lcs_length(output, reference) / max(len(output) + len(reference), 1)


def lcs_length(first: Sequence[str], second: Sequence[str]) -> int:
    """The length of the longest common subsequence, with one integer for a row of the usual table.

    Bit i of `flat` is set when the row does not rise at column i, so the clear bits add up to its end.
    """
    columns: dict[str, int] = {}
    for column, word in enumerate(first):
        columns[word] = columns.get(word, 0) | 1 << column
    flat = every_column = (1 << len(first)) - 1
    for same_word in filter(None, map(columns.get, second)):
        matched = flat & same_word
        flat = (flat + matched) | (flat - matched)
    return len(first) - (flat & every_column).bit_count()
