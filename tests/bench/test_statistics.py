from argparse import Namespace
from random import Random

import numpy as np
import pytest
from sacrebleu.metrics import BLEU
from sacrebleu.significance import PairedTest

from bench import Output, Sample, Score
from bench.registry import METRICS
from bench.scoring import score_with_subsamples
from bench.statistics.estimates import Estimate, difference, holm
from bench.statistics.resampling import subsample_deviations
from corpora import all_reviews, workspace


def score(name, outputs, references):
    sample = Sample(list(map(Output, outputs)), references)
    return score_with_subsamples(METRICS.create(name, workspace("demo")), sample)


def garbled(texts, share, seed):
    random = Random(seed)
    return [" ".join("x" if random.random() < share else word for word in text.split()) for text in texts]


@pytest.mark.parametrize("share", [0.31, 0.33, 0.4])
def test_bleu_intervals_and_p_values_agree_with_sacrebleus_paired_bootstrap(share):
    references = [review.text.lower() for review in all_reviews()]
    systems = [("base", garbled(references, 0.3, 0)), ("other", garbled(references, share, 1))]
    theirs = Namespace(**PairedTest(systems, {"": BLEU()}, [references], "bs", 2000)()[1]).BLEU
    ours = [Estimate.of([score("bleu-4", outputs, references)]) for _, outputs in systems]
    for estimate, result in zip(ours, theirs, strict=True):
        assert np.ptp(estimate.interval) / 2 == pytest.approx(result.ci, rel=0.1)
    assert difference(*ours).sacrebleu_p == pytest.approx(theirs[1].p_value, abs=0.03)


@pytest.mark.parametrize(
    "name", ["bleu-1", "bleu-4", "paper-bleu-4", "rouge-l", "length", "dist-2", "paper-self-bleu-4"]
)
@pytest.mark.parametrize("share", [0.2, 0.95])
def test_every_kind_of_score_has_an_interval(name, share):
    references = [review.text for review in all_reviews()[:20]]
    found = score(name, garbled(references, share, 0), references)
    low, high = Estimate.of([found]).interval
    assert low < found.value < high


def test_a_score_that_does_not_follow_from_its_counts_has_none():
    assert Estimate.of([Score(2.0, "a median", [[1], [2], [9]] * 5)]) is None
    assert Estimate.of([Score(4.0, "too few", [[1], [2], [9]])]) is None
    assert Estimate.of([Score(2.0, "no counts")]) is None


def test_subsamples_hold_no_text_twice_and_give_the_standard_error_of_a_mean():
    assert not any(subsample_deviations(lambda rows: len(set(rows)), 50))
    values = np.random.default_rng(1).normal(size=400)
    moves = subsample_deviations(lambda rows: values[np.unique(rows)].mean(), 400)
    assert np.std(moves) == pytest.approx(values.std() / 20, rel=0.25)


def simulated(random, shared, seeds, seed_deviation):
    """A system whose true mean is 0."""
    tables = (
        shared + random.normal(size=(seeds, len(shared))) + seed_deviation * random.normal(size=(seeds, 1))
    )
    return Estimate.of([Score(row.mean(), "", row[:, None]) for row in tables])


@pytest.mark.parametrize(("seeds", "seed_deviation"), [(1, 0), (3, 0), (3, 0.1), (5, 0.3)])
def test_intervals_cover_and_equal_systems_are_seldom_called_different(seeds, seed_deviation):
    random, covered, called = np.random.default_rng(0), [], []
    for _ in range(1000):
        shared = random.normal(size=100)
        first, second = (simulated(random, shared, seeds, seed_deviation) for _ in range(2))
        covered += [low < 0 < high for low, high in (first.interval, second.interval)]
        called.append(difference(first, second).p < 0.05)
    assert 0.93 <= np.mean(covered) <= 0.97
    assert np.mean(called) <= 0.06


def test_a_real_difference_is_found_and_a_lucky_seed_is_not_one():
    def system(*means):
        noise = np.random.default_rng(0).normal(size=(200, 1))
        return Estimate.of([Score(mean + noise.mean(), "", mean + noise) for mean in means])

    assert difference(system(1.0, 1.1, 0.9), system(0.0, 0.1, -0.1)).p < 0.01
    assert difference(system(3.0, 0.1, -0.1), system(0.0, 0.1, -0.1)).p > 0.2
    assert difference(system(1.0), system(1.0)).p == 1


def test_holms_correction_of_a_worked_case():
    assert holm([0.01, 0.04, 0.03, 0.005, 0.9]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9])
