"""Corpus BLEU, as sacreBLEU computes it."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain

from bench.metric import Metric, Sample, Score
from bench.metrics.ngrams import MAX_ORDER, Integers, NgramConfig, Split, count_ngrams
from bench.metrics.signature import signature
from bench.metrics.tokens import tokens

SMOOTHING = "exp"


class Bleu(Metric):
    """Counts: the output's length, the reference's, matched n-grams by order, all n-grams by order."""

    config: NgramConfig

    def score(self, sample: Sample) -> Score:
        import numpy as np

        order = self.config.order
        pairs = tuple(zip((output.text for output in sample.outputs), sample.references, strict=True))
        lengths, matches, totals = ngram_statistics(pairs, tokens)
        counts = np.hstack([lengths, matches[:, :order], totals[:, :order]])
        return Score(
            corpus_bleu(counts.sum(axis=0).tolist()),
            signature("bleu", "sacrebleu", order=order, smooth=SMOOTHING, refs=1, tok="13a"),
            counts.tolist(),
            form="bleu",
        )


def corpus_bleu(sums: Sequence[float]) -> float:
    """BLEU from the column sums of any selection of a score's counts."""
    from sacrebleu.metrics.bleu import BLEU

    output_length, reference_length, *ngrams = map(int, sums)
    order = len(ngrams) // 2
    return BLEU.compute_bleu(
        ngrams[:order], ngrams[order:], output_length, reference_length, SMOOTHING, max_ngram_order=order
    ).score


@lru_cache(1)
def ngram_statistics(pairs: tuple[tuple[str, str], ...], split: Split) -> tuple[Integers, Integers, Integers]:
    """Lengths, clipped matches and n-gram totals, a row for each pair. BLEU-1 to BLEU-4 share them."""
    import numpy as np

    # Output i is text 2i and its reference 2i + 1, so an n-gram that they share fills adjacent rows.
    table = count_ngrams(tuple(chain.from_iterable(pairs)), split)
    matches = np.zeros((len(pairs), MAX_ORDER), np.int64)
    for order, rows in table.occurrences.items():
        pair = rows.text // 2
        shared = np.flatnonzero((rows.ngram[:-1] == rows.ngram[1:]) & (pair[:-1] == pair[1:]))
        clipped = np.minimum(rows.count[shared], rows.count[shared + 1])
        matches[:, order - 1] = np.bincount(pair[shared], clipped, len(pairs))
    totals = np.column_stack([table.totals(order)[::2] for order in table.occurrences])
    return table.lengths.reshape(-1, 2), matches, totals
