"""The metrics as AlSeCond's authors coded them. They share names with standard ones, but not definitions."""

from bench import Metric, Sample, Score, UserError
from bench.metrics.bleu import ngram_statistics
from bench.metrics.coverage import Coverage
from bench.metrics.diversity import distinct_shares, matches_elsewhere
from bench.metrics.meteor import PARAMETERS, Meteor, meteor
from bench.metrics.ngrams import Integers, NgramConfig, count_ngrams
from bench.metrics.signature import signature
from bench.metrics.tokens import split_13a
from bench.text import detokenise

_NORMALISATION = "no-space-before-marks+cased"


class Precision(Metric):
    """N-gram precision of one order, with no brevity penalty. Counts: matches, then totals, by order."""

    config: NgramConfig

    def score(self, sample: Sample) -> Score:
        import numpy as np

        order = self.config.order
        _, matches, totals = ngram_statistics(tuple(_pairs(sample)), split_13a)
        counts = np.hstack([matches[:, :order], totals[:, :order]])
        name = signature("precision", "sacrebleu", _NORMALISATION, order=order, smooth="exp", tok="13a")
        return Score(
            _highest_precisions(counts.sum(0, keepdims=True))[0], name, counts.tolist(), form="precision"
        )


class SelfPrecision(Metric):
    """The mean of that precision for each output against all the others. Counts: the output's precision."""

    config: NgramConfig
    needs_references = False
    of_whole_set = True

    def score(self, sample: Sample) -> Score:
        import numpy as np

        order, size = self.config.order, len(sample.outputs)
        table, orders = count_ngrams(_outputs(sample), split_13a), range(1, order + 1)
        columns = [
            *(matches_elsewhere(table.occurrences[n], size) for n in orders),
            *map(table.totals, orders),
        ]
        name = signature("self-precision", "sacrebleu", _NORMALISATION, order=order, texts=size, tok="13a")
        return Score.mean(_highest_precisions(np.column_stack(columns)), name)


class DistinctPerToken(Metric):
    """Distinct n-grams over all tokens. Counts: the output's share of those n-grams, and its tokens."""

    config: NgramConfig
    needs_references = False
    of_whole_set = True

    def score(self, sample: Sample) -> Score:
        import numpy as np
        from nltk.tokenize import NLTKWordTokenizer

        order, size = self.config.order, len(sample.outputs)
        table = count_ngrams(_outputs(sample), NLTKWordTokenizer().tokenize)
        shares, distinct = distinct_shares(table.occurrences[order], size)
        name = signature("dist-per-token", "nltk", _NORMALISATION, order=order, texts=size, tok="treebank")
        return Score(
            distinct / max(1, int(table.lengths.sum())),
            name,
            np.column_stack([shares, table.lengths]).tolist(),
        )


class SpacedMeteor(Meteor):
    """NLTK's METEOR on text that is split only at spaces. Counts: the output's METEOR."""

    def score(self, sample: Sample) -> Score:
        scores = [meteor(*(tuple(text.lower().split()) for text in pair)) for pair in _pairs(sample)]
        return Score.mean(
            scores, signature("meteor", "nltk", "no-space-before-marks+lower", **PARAMETERS, tok="spaces")
        )


class UnionRougeL(Metric):
    """The F1 of the `rouge` package, which counts distinct words. Counts: the output's F1."""

    def score(self, sample: Sample) -> Score:
        scores = [_union_rouge(*pair) for pair in _pairs(sample)]
        return Score.mean(scores, signature("union-rouge-l", "rouge", _NORMALISATION, measure="f1"))


class SubstringCoverage(Coverage):
    """Coverage that also matches inside words. Counts: pairs covered, and all pairs."""

    matching = "substring"

    def holds(self, text: str, phrase: str) -> bool:
        return _tidied(phrase).lower() in _tidied(text).lower()


def _highest_precisions(counts: Integers) -> list[float]:
    from bench.statistics.resampling import precisions

    return [100 * float(share) for share in precisions(counts.astype(float))[:, -1]]


def _union_rouge(output: str, reference: str) -> float:
    from rouge import Rouge

    if not (output.strip(".") and reference.strip(".")):
        return 0.0
    try:
        return 100 * float(Rouge(["rouge-l"]).get_scores(output, reference)[0]["rouge-l"]["f"])
    except RecursionError:
        raise UserError(
            "paper-rouge-l takes sentences of up to a few hundred words, and one is longer."
        ) from None


def _tidied(text: str) -> str:
    return detokenise(text.split())


def _outputs(sample: Sample) -> tuple[str, ...]:
    return tuple(_tidied(output.text) for output in sample.outputs)


def _pairs(sample: Sample) -> list[tuple[str, str]]:
    return list(zip(_outputs(sample), map(_tidied, sample.references), strict=True))
