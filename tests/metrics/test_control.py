from dataclasses import replace

import pytest

from bench import Output, Sample
from bench.registry import METRICS
from bench.runner import load_data
from bench.store import Store
from corpora import workspace


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return Store(tmp_path_factory.mktemp("judge"))


@pytest.fixture
def control(cache):
    """Scores what `write` makes of each test review."""

    def score(write, facet="aspect", *settings):
        place = replace(workspace("demo", *settings), store=cache)
        data, metric = load_data(place, "demo"), METRICS.create(f"{facet}-acc", place)
        metric.prepare(data)
        test = data.split("test")
        return metric.score(Sample(list(map(write, test)), [e.text for e in test], [e.plan for e in test]))

    return score


def whole(review):
    return Output.from_sentences(review.sentences)


@pytest.mark.parametrize("facet", ["aspect", "sentiment"])
def test_the_references_score_high_and_out_of_order_they_do_not(control, facet):
    assert control(whole, facet).value > 0.9
    shifted = control(
        lambda review: Output.from_sentences(review.sentences[1:] + review.sentences[:1]), facet
    )
    assert shifted.value < 0.7


def test_a_missing_sentence_is_wrong_and_an_extra_one_is_only_counted(control):
    full, first = control(whole), control(lambda review: Output.from_sentences(review.sentences[:1]))
    planned = sum(total for _, total in full.counts)
    assert first.notes["missing sentences"] == planned - 150
    assert first.value == pytest.approx(150 / planned, abs=0.02)
    longer = control(lambda review: Output.from_sentences([*review.sentences, "Thanks."]))
    assert (longer.value, longer.notes["extra sentences"]) == (full.value, 150)
    assert control(lambda _: Output("")).value == 0


def test_plain_text_scores_alike_whatever_its_case_and_tokenisation(control):
    tokenised = control(lambda review: Output(review.text.lower().replace(".", " .").replace("!", " !")))
    assert tokenised.counts == control(whole).counts


def test_the_judge_is_known_by_its_recipe_and_trained_once_for_any_pool(control, cache):
    usual = control(whole).signature
    trained = set((cache.folder / "judge").iterdir())
    assert control(whole, "aspect", "datasets.demo.pool=10").signature == usual
    assert set((cache.folder / "judge").iterdir()) == trained
    assert control(whole, "aspect", "judge.training.epochs=1").signature != usual
