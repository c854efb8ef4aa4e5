"""How varied a set of outputs is. Both measures depend on its size, so the signature holds that."""

from functools import lru_cache

from bench.metric import Metric, Sample, Score
from bench.metrics.ngrams import Integers, NgramConfig, NgramTable, Occurrences, count_ngrams
from bench.metrics.signature import signature

# NLTK's smoothing method 1 credits an order that has no match with this many.
SMOOTHING_MATCHES = 0.1

_count_once = lru_cache(1)(count_ngrams)


class Distinct(Metric):
    """Counts: the output's share of the distinct n-grams, and all its n-grams."""

    config: NgramConfig
    needs_references = False
    of_whole_set = True

    def score(self, sample: Sample) -> Score:
        import numpy as np

        order, size = self.config.order, len(sample.outputs)
        table = _table(sample)
        (shares, distinct), totals = distinct_shares(table.occurrences[order], size), table.totals(order)
        return Score(
            distinct / max(int(totals.sum()), 1),
            signature("dist", "sacrebleu", order=order, texts=size, tok="13a"),
            np.column_stack([shares, totals]).tolist(),
        )


class SelfBleu(Metric):
    """Counts: the output's sentence BLEU against all the other outputs."""

    config: NgramConfig
    needs_references = False
    of_whole_set = True

    def score(self, sample: Sample) -> Score:
        import numpy as np

        order, size = self.config.order, len(sample.outputs)
        table = _table(sample)
        orders = range(1, order + 1)
        matches = np.array([matches_elsewhere(table.occurrences[n], size) for n in orders])
        totals = np.array([table.totals(n) for n in orders]).clip(min=1)
        precision = np.exp(np.log(np.where(matches > 0, matches, SMOOTHING_MATCHES) / totals).mean(axis=0))
        brevity = np.exp(1 - _closest_other_lengths(table.lengths) / table.lengths.clip(min=1)).clip(max=1)
        # NLTK does not smooth a text that shares no word.
        scores = np.where(matches[0] > 0, 100 * brevity * precision, 0.0)
        return Score(
            float(scores.mean()),
            signature("self-bleu", "nltk", order=order, smooth="method1", texts=size, tok="13a"),
            scores[:, None].tolist(),
        )


def _table(sample: Sample) -> NgramTable:
    return _count_once(tuple(output.text for output in sample.outputs))


def distinct_shares(rows: Occurrences, size: int) -> tuple[list[float], int]:
    """Each use earns an equal part of its n-gram, so the order of the outputs does not matter."""
    import numpy as np

    uses = np.bincount(rows.ngram, rows.count)
    return np.bincount(rows.text, rows.count / uses[rows.ngram], size).tolist(), len(uses)


def matches_elsewhere(rows: Occurrences, size: int) -> Integers:
    """Each text's n-grams, clipped to their highest count in any other text.

    Only a text that alone holds an n-gram's highest count is clipped, and then to the second highest.
    """
    import numpy as np

    firsts = np.flatnonzero(np.diff(rows.ngram, prepend=-1))
    is_highest = rows.count == np.maximum.reduceat(rows.count, firsts)[rows.ngram]
    leads_alone = is_highest & (np.bincount(rows.ngram, is_highest)[rows.ngram] == 1)
    ceiling = np.maximum.reduceat(np.where(leads_alone, 0, rows.count), firsts)
    return np.bincount(rows.text, np.minimum(rows.count, ceiling[rows.ngram]), size).astype(np.int64)


def _closest_other_lengths(lengths: Integers) -> Integers:
    """For each text, the nearest length among the others; the shorter of two that are equally near."""
    import numpy as np

    distinct, positions, holders = np.unique(lengths, return_inverse=True, return_counts=True)
    gaps = np.diff(distinct)
    below, above = np.append(np.inf, gaps), np.append(gaps, np.inf)
    nearest = np.where(below <= above, np.roll(distinct, 1), np.roll(distinct, -1))
    closest: Integers = np.where(holders > 1, distinct, nearest)[positions]
    return closest
