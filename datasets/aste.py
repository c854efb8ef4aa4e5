"""ASTE-Data-V2 (Xu et al., 2020): `a tokenised sentence####[([aspect words], [opinion words], 'POS')]`."""

import ast
from collections.abc import Iterator
from pathlib import Path

from bench import Example, Step, UserError
from bench.datasets.pairs.corpus import PairCorpus
from bench.examples import Place
from bench.phrases import check_size, in_text_order, phrase_at
from bench.tabular import open_bytes, text_lines

_SENTIMENTS = {"pos": "positive", "neu": "neutral", "neg": "negative"}


class Aste(PairCorpus):
    """Restaurant sentences with aspect, opinion and sentiment triples, fetched on first use."""

    has_opinions = True

    def parse(self, path: Path) -> Iterator[Example | str]:
        return read_triplets(path)


def read_triplets(path: Path) -> Iterator[Example | str]:
    with open_bytes(path) as file:
        for number, line in enumerate(text_lines(file, str(path)), 1):
            if line.strip():
                yield _sentence(line, f"{path}, line {number}")


def _sentence(line: str, where: str) -> Example | str:
    text, mark, literal = line.rpartition("####")
    words, pairs = text.split(), []
    try:
        for aspect, opinion, polarity in ast.literal_eval(literal.strip()):
            place = Place(_span(aspect, len(words), where), _span(opinion, len(words), where))
            sentiment = _SENTIMENTS[polarity.lower()[:3]]
            pairs.append(
                (Step(phrase_at(words, place.aspect), sentiment, phrase_at(words, place.opinion)), place)
            )
    except (ValueError, SyntaxError, TypeError, KeyError, AttributeError, RecursionError, MemoryError):
        mark = ""
    if not mark:
        raise UserError(f"{where}: expected a line like `The soup was cold .####[([1], [3], 'NEG')]`.")
    check_size(where, len(words), len(pairs))
    return in_text_order("", words, pairs) if pairs else "no aspect"


def _span(indices: list[int], words: int, where: str) -> range:
    if not 0 <= min(indices) <= max(indices) < words:
        raise UserError(f"{where}: {indices} is outside this sentence of {words} words. They count from 0.")
    return range(min(indices), max(indices) + 1)
