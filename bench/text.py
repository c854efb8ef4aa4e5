"""Normalising, tokenising and sentence splitting, shared by datasets, systems and metrics.

A change here changes what is cached: raise `store.STAGE_VERSIONS` with it.
"""

import re
import unicodedata
from collections.abc import Iterable

import sentencex

_CURLY_QUOTES = {"‘": "'", "’": "'", "“": '"', "”": '"', "``": '"', "''": '"'}
_QUOTE = re.compile("|".join(_CURLY_QUOTES))
_CLITIC = r"(?:n't|'(?:s|m|d|re|ve|ll))\b"
_DETACHED_CLITIC = re.compile(rf" (?={_CLITIC})(?<=\w )", re.IGNORECASE)  # a literal first is quicker
_TOKEN = re.compile(
    rf"{_CLITIC}|\w+(?=n't\b)|\w+(?:(?:[-/]|(?<=\d)[.,:](?=\d)|(?!{_CLITIC})')\w+)*|\.{{2,}}|-+|\S"
)
_SPACE_AT_PUNCTUATION = re.compile(r" (?=[,;:!?%)]|\.(?!\d))|(?<=[($]) ")
# An ellipsis never ends a sentence: in tokenised text, `so...good` and `so... Good` look the same.
_AFTER_FULL_STOP = re.compile(r"""((?:[!?]|(?<!\.)\.)["')]* ["'(]*)([a-z])""")
_SPACED_QUOTATION = re.compile(r'" ?([^"]*?) ?"')


def _tidy(text: str) -> str:
    straight = _QUOTE.sub(lambda quote: _CURLY_QUOTES[quote[0]], unicodedata.normalize("NFC", text))
    return " ".join(straight.split())


def normalise(text: str) -> str:
    """NFC, straight quotes, lower case, single spaces, and detached clitics (`did n't`) rejoined."""
    return _DETACHED_CLITIC.sub("", _tidy(text)).lower()


def tokenise(text: str) -> list[str]:
    """Lower-cased words, clitics and punctuation marks, close to NLTK's Treebank tokens."""
    return split_words(text.lower())


def split_words(text: str) -> list[str]:
    """The same tokens in their own case."""
    return _TOKEN.findall(_tidy(text))


def detokenise(tokens: Iterable[str]) -> str:
    text = _SPACE_AT_PUNCTUATION.sub("", _DETACHED_CLITIC.sub("", " ".join(tokens)))
    return _SPACED_QUOTATION.sub(r'"\1"', text)


def split_sentences(text: str) -> list[str]:
    """Split at the same places whatever the letter case, the tokenisation or the line breaks."""
    text = detokenise([_tidy(text)])
    # sentencex goes by capitals, so it is shown a copy with capitals only where a sentence may start.
    uncased = re.sub("[A-Z]+", lambda capitals: capitals[0].lower(), text)
    cased = _AFTER_FULL_STOP.sub(lambda start: start[1] + start[2].upper(), uncased)
    spans = sentencex.get_sentence_boundaries("en", cased)
    return [sentence for span in spans if (sentence := text[span["start_index"] : span["end_index"]].strip())]


def identity(text: str) -> str:
    """What two copies of a text share however they were cased, spaced or punctuated."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFC", text).lower())
