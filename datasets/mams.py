"""MAMS-ATSA (Jiang et al., 2019), in the XML of SemEval-2014: aspects and sentiments, but no opinions."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, parse

from bench import SENTIMENTS, Example, Plan, Step, UserError
from bench.datasets.pairs.corpus import PairCorpus
from bench.errors import unknown
from bench.examples import Place
from bench.phrases import check_size, phrase_at
from bench.tabular import open_bytes
from bench.text import split_words


class Mams(PairCorpus):
    """Restaurant sentences whose aspects differ in sentiment, fetched on first use."""

    has_opinions = False

    def parse(self, path: Path) -> Iterator[Example | str]:
        return read_aspect_terms(path)

    def address(self, name: str) -> str:
        return Path(name).name


def read_aspect_terms(path: Path) -> Iterator[Example | str]:
    try:
        with open_bytes(path) as file:
            sentences = list(parse(file).iter("sentence"))
    except ParseError as error:
        raise UserError(f"{path}: this is not valid XML ({error}).") from None
    if not any(sentence.find(".//aspectTerm") is not None for sentence in sentences):
        raise UserError(f"{path} has no <sentence> with an <aspectTerm>. It must be in MAMS-ATSA's format.")
    for number, sentence in enumerate(sentences, 1):
        yield _sentence(sentence, f"{path}, sentence {number}")


def _sentence(sentence: Element, where: str) -> Example | str:
    text = sentence.findtext("text", "")
    terms = [_term(term, text, where) for term in sentence.iter("aspectTerm")]
    if not (terms := [term for term in terms if term[2] != "conflict"]):
        return "no aspect"
    # The text is cut at every term's ends before it is tokenised, so each term is made of whole words.
    words, word_at = list[str](), {0: 0}
    for start, end in pairwise(sorted({0, len(text), *(end for term in terms for end in term[:2])})):
        words += split_words(text[start:end])
        word_at[end] = len(words)
    check_size(where, len(words), len(terms))
    places = tuple(Place(range(word_at[start], word_at[end])) for start, end, _ in terms)
    steps = (Step(phrase_at(words, place.aspect), term[2]) for place, term in zip(places, terms, strict=True))
    return Example(Plan("", tuple(steps)), (" ".join(words),), places)


def _term(term: Element, text: str, where: str) -> tuple[int, int, str]:
    start, end, phrase, polarity = (term.get(key, "").strip() for key in ("from", "to", "term", "polarity"))
    if polarity.lower() not in (*SENTIMENTS, "conflict"):
        raise UserError(f"{where}: {unknown('polarity', polarity, [*SENTIMENTS, 'conflict'])}")
    found = text[int(start) : int(end)] if start.isdecimal() and end.isdecimal() else ""
    if not phrase or found.casefold().split() != phrase.casefold().split():
        raise UserError(f"{where}: the text from {start!r} to {end!r} is {found!r}, not the term {phrase!r}.")
    return int(start), min(int(end), len(text)), polarity.lower()
