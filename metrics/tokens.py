"""Normalised text and 13a tokens, remembered so that all the metrics of a run share the work."""

import re
from functools import lru_cache
from itertools import chain
from typing import TYPE_CHECKING

from bench.text import normalise

if TYPE_CHECKING:
    from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

# Room for 32,000 outputs and their references. A review takes about a kilobyte.
MEMO_SIZE = 2**16

_MARKS = re.escape('!"#$%()*+,./:;=>?@[\\]^_`{|}~')
_MARK_OR_RUN = re.compile(f"[{_MARKS}]|[^{_MARKS}]+")
_NEEDS_CONTEXT = re.compile("[0-9&<]")

normalised = lru_cache(MEMO_SIZE)(normalise)


@lru_cache(MEMO_SIZE)
def tokens(text: str) -> tuple[str, ...]:
    """sacreBLEU's 13a tokens of the normalised text."""
    return split_13a(normalised(text))


def split_13a(text: str) -> tuple[str, ...]:
    # No 13a rule reaches across a space, so each distinct word need be split only once.
    return tuple(chain.from_iterable(map(_split_word, text.split())))


@lru_cache(MEMO_SIZE)
def _split_word(word: str) -> tuple[str, ...]:
    # The first two cases cover most words, and are many times quicker than 13a's four substitutions.
    if word.isalpha():
        return (word,)
    if not _NEEDS_CONTEXT.search(word):
        return tuple(_MARK_OR_RUN.findall(word))
    return tuple(_tokeniser()(word).split())


@lru_cache(1)
def _tokeniser() -> "Tokenizer13a":
    from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

    return Tokenizer13a()
