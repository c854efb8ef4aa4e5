"""NLTK's METEOR, given a memoised stemmer and the packaged synonyms, so that it needs no NLTK data."""

import hashlib
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any

from bench.metric import Metric, Sample, Score
from bench.metrics.signature import signature
from bench.metrics.synonyms import TABLE, synonyms
from bench.metrics.tokens import MEMO_SIZE, tokens

PARAMETERS = {"alpha": 0.9, "beta": 3.0, "gamma": 0.5}


class Meteor(Metric):
    """Counts: the output's METEOR."""

    def dependencies(self) -> dict[str, Any]:
        return {"synonyms": hashlib.sha256(TABLE.read_bytes()).hexdigest()}

    def score(self, sample: Sample) -> Score:
        scores = [
            meteor(tokens(output.text), tokens(reference))
            for output, reference in zip(sample.outputs, sample.references, strict=True)
        ]
        return Score.mean(
            scores,
            signature("meteor", "nltk", **PARAMETERS, stem="porter", wordnet="3.0", tok="13a"),
        )


def meteor(output: tuple[str, ...], reference: tuple[str, ...]) -> float:
    from nltk.translate.meteor_score import single_meteor_score

    stemmer = _stemmer()
    wordnet = _WordNet(map(stemmer.stem, reference))
    return 100 * float(single_meteor_score(reference, output, stemmer=stemmer, wordnet=wordnet, **PARAMETERS))


class _MemoisedStemmer:
    def __init__(self) -> None:
        from nltk.stem.porter import PorterStemmer

        self.stem = lru_cache(MEMO_SIZE)(PorterStemmer().stem)


_stemmer = cache(_MemoisedStemmer)


class _Synonym:
    """Stands in for both a synset of NLTK's and its only lemma."""

    def __init__(self, name: str) -> None:
        self._name = name

    def lemmas(self) -> list["_Synonym"]:
        return [self]

    def name(self) -> str:
        return self._name


class _WordNet:
    """Offers only the synonyms that one reference holds: NLTK would spend most of its time on the rest."""

    def __init__(self, reference_stems: Iterable[str]) -> None:
        self._stems = frozenset(reference_stems)

    def synsets(self, stem: str) -> list[_Synonym]:
        shared = synonyms(stem) & self._stems
        return [_Synonym(name) for name in shared] if shared else []
