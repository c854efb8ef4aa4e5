"""BERT's inputs for the classifier's questions, each of which is a text and an aspect."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench.pieces import Pieces
from bench.text import normalise

MAX_TOKENS = 160  # of the sentence, and of the aspect


@dataclass(frozen=True)
class Reading:
    sentence: list[int]
    """`[CLS] sentence [SEP]`"""
    suffix: list[int]
    """`aspect [SEP]`, or nothing where the aspects are found in the sentence."""
    places: dict[int, Sequence[int]]
    """The number of each question that this reading answers, and where its aspect's tokens stand."""


def read(questions: Sequence[tuple[str, str]], pieces: Pieces, append_aspect: bool) -> list[Reading]:
    def ids(text: str) -> list[int]:
        return pieces.ids(normalise(text))[:MAX_TOKENS]

    together = defaultdict[tuple[str, str], list[int]](list)
    for number, (text, aspect) in enumerate(questions):
        together[text, aspect if append_aspect else ""].append(number)
    first, between = map(pieces.mark, ("[CLS]", "[SEP]"))
    readings = []
    for (text, aspect), numbers in together.items():
        sentence = [first, *ids(text), between]
        suffix = [*ids(aspect), between] if append_aspect else []
        appended = range(len(sentence), len(sentence) + len(suffix))
        places = {n: appended or _places(sentence, ids(questions[n][1]), pieces) for n in numbers}
        readings.append(Reading(sentence, suffix, places))
    return readings


def lengths_of(readings: Sequence[Reading]) -> np.ndarray:
    return np.array([len(reading.sentence) + len(reading.suffix) for reading in readings], np.int64)


def _places(sentence: list[int], aspect: list[int], pieces: Pieces) -> Sequence[int]:
    """Every mention as whole words. With none, the whole sentence stands for the aspect."""
    ends = [
        end
        for end in range(len(aspect), len(sentence))
        if sentence[end - len(aspect) : end] == aspect and not pieces.continues_a_word(sentence[end])
    ]
    return [place for end in ends for place in range(end - len(aspect), end)] or range(len(sentence))
