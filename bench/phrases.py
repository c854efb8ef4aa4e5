"""Finds a plan's phrases in a sentence."""

import re
from collections.abc import Sequence
from functools import lru_cache

from bench.errors import UserError
from bench.examples import Example, Place, Plan, Step
from bench.text import normalise, split_words

MAX_WORDS = 200
MAX_PAIRS = 32

_PART = re.compile(r"n't\b|\w+(?=n't\b)|\w+|\S")


def mentions(text: str, phrase: str) -> bool:
    """Whether the phrase is there as whole words, whatever the case and the tokenisation."""
    return _spaced(phrase) in _spaced(text)


def located(example: Example) -> Example:
    """With a space between all tokens, a place for each step, and the steps in the order of the text."""
    if example.places:
        words, places = example.text.split(), list(example.places)
    else:
        words = split_words(example.text)
        places = [Place(_find(words, step.aspect), _find(words, step.opinion)) for step in example.plan.steps]
    return in_text_order(example.plan.id, words, list(zip(example.plan.steps, places, strict=True)))


def in_text_order(key: str, words: Sequence[str], pairs: Sequence[tuple[Step, Place]]) -> Example:
    """AlSeCond's order: by the later end of a pair's two phrases, then by the earlier."""
    ordered = sorted(
        pairs, key=lambda pair: sorted((pair[1].aspect.stop, pair[1].opinion.stop), reverse=True)
    )
    plan = Plan(key, tuple(step for step, _ in ordered))
    return Example(plan, (" ".join(words),), tuple(place for _, place in ordered))


def check_size(where: str, words: int, pairs: int = 0) -> None:
    if words > MAX_WORDS or pairs > MAX_PAIRS:
        raise UserError(f"{where}: a sentence may have at most {MAX_WORDS} words and {MAX_PAIRS} pairs.")


def phrase_at(words: Sequence[str], span: range) -> str:
    return " ".join(words[span.start : span.stop])


@lru_cache(4096)
def _spaced(text: str) -> str:
    return f" {' '.join(_PART.findall(normalise(text)))} "


def _find(words: Sequence[str], phrase: str) -> range:
    lowered, wanted = [word.lower() for word in words], split_words(phrase.lower())
    starts = (start for start in range(len(words)) if lowered[start : start + len(wanted)] == wanted)
    return next((range(start, start + len(wanted)) for start in starts), range(0))
