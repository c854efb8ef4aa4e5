import re
from collections import Counter
from functools import cache
from itertools import product

import pytest

from bench.datasets.demo import Demo, lexicon
from bench.errors import UserError
from bench.examples import RATINGS, SENTIMENTS, TASKS, labelled_sentences
from bench.hashing import digest
from bench.prepared import to_line
from bench.text import identity, split_sentences, tokenise


@cache
def read(task, seed=0, labelled=600, pool=3000):
    config = Demo.config_class()(seed=seed, labelled=labelled, pool=pool)
    return Demo("demo", config, workspace=None).read(task)


def labelled(task):
    splits = read(task)
    return [*splits.train, *splits.validation, *splits.test]


def everything(task):
    return [*labelled(task), *read(task).pool]


def mentions(text, phrase):
    return re.search(rf"\b{re.escape(phrase)}\b", text) is not None


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(("count", "sizes"), [(600, [300, 150, 150]), (7, [5, 1, 1]), (4, [2, 1, 1])])
def test_split_sizes(task, count, sizes):
    splits = read(task, labelled=count, pool=5)
    assert [len(splits.train), len(splits.validation), len(splits.test)] == sizes
    assert [example.plan.steps for example in splits.pool] == [()] * 5
    assert splits.labelled_by == "grammar"


@pytest.mark.parametrize(("key", "value"), [("labelled", 3), ("pool", -1)])
def test_impossible_sizes_are_refused(key, value):
    with pytest.raises(UserError, match=key):
        Demo.config_class().parse({"seed": 0, "labelled": 8, "pool": 0, key: value}, "datasets.demo")


@pytest.mark.parametrize("task", TASKS)
def test_no_text_or_id_occurs_twice(task):
    examples = everything(task)
    assert len({identity(example.text) for example in examples}) == 3600
    assert len({example.plan.id for example in examples}) == 3600


@pytest.mark.parametrize(
    ("task", "expected"), [("review", "3e43c1fbc03275a9"), ("sentence", "803abfb1b2b3b64b")]
)
def test_the_corpus_is_the_same_everywhere(task, expected):
    """Expected scores rest on this corpus: a change to the grammar means measuring them again."""
    assert digest([to_line(example).decode() for example in everything(task)]) == expected


@pytest.mark.parametrize("task", TASKS)
def test_a_smaller_pool_is_a_prefix_and_changes_nothing_else(task):
    small, large = read(task, pool=500), read(task)
    assert small.pool == large.pool[:500]
    assert (small.train, small.validation, small.test) == (large.train, large.validation, large.test)


@pytest.mark.parametrize("task", TASKS)
def test_the_seed_matters(task):
    assert read(task, seed=1, pool=0).test != read(task).test


@pytest.mark.parametrize("task", TASKS)
def test_sentences_are_well_formed_and_split_back(task):
    for example in everything(task):
        assert tuple(split_sentences(example.text)) == example.sentences
        assert all(re.fullmatch(r"[A-Z][a-zA-Z']*(,? [a-zA-Z']+)+[.!]", text) for text in example.sentences)


def test_review_shape():
    reviews = everything("review")
    sentences = [tokenise(sentence) for review in reviews for sentence in review.sentences]
    assert {len(review.sentences) for review in reviews} == {2, 3, 4, 5, 6}
    assert max(map(len, sentences)) <= 20
    assert 300 <= len({token for sentence in sentences for token in sentence}) <= 400
    assert len({review.plan.user for review in reviews} - {None}) == 40
    assert len({review.plan.item for review in reviews}) == 30
    assert {review.plan.rating for review in reviews} == set(RATINGS)
    assert 0 < sum(review.plan.user is None for review in labelled("review")) < 60


@pytest.mark.parametrize("split", ["train", "validation", "test"])
def test_every_split_has_every_pair(split):
    splits = read("review")
    _, steps = labelled_sentences(getattr(splits, split))
    assert splits.aspects == ("food", "service", "environment", "price", "overall", "other")
    assert {(step.aspect, step.sentiment) for step in steps} == set(product(splits.aspects, SENTIMENTS))


def test_praise_rises_with_the_rating():
    shares = []
    for rating in RATINGS:
        _, steps = labelled_sentences(review for review in labelled("review") if review.plan.rating == rating)
        shares.append(sum(step.sentiment == "positive" for step in steps) / len(steps))
    assert shares == sorted(shares)
    assert shares[-1] - shares[0] > 0.6


def test_an_item_serves_one_cuisine():
    served = {
        (review.plan.item, cuisine)
        for review in labelled("review")
        for cuisine, dishes in lexicon.DISHES.items()
        if any(mentions(review.text, dish) for dish in dishes)
    }
    assert set(Counter(item for item, _ in served).values()) == {1}


def test_a_user_has_a_favourite_style():
    reviews = [review for review in everything("review") if review.plan.user]
    written = Counter(review.plan.user for review in reviews)
    excited = Counter(review.plan.user for review in reviews if "!" in review.text)
    shares = [excited[user] / written[user] for user in written]
    assert sum(share > 0.8 for share in shares) == 8
    assert sum(share < 0.3 for share in shares) == 32


def test_connectives_follow_the_previous_sentiment():
    agrees = {"But": set(), "Also,": set()}
    for review in labelled("review"):
        steps = review.plan.steps
        for previous, step, sentence in zip(steps[:-1], steps[1:], review.sentences[1:], strict=True):
            agrees.get(sentence.split()[0], set()).add(previous.sentiment == step.sentiment)
    assert agrees == {"But": {False}, "Also,": {True}}


def test_negation_turns_the_sentiment():
    pairs = zip(*labelled_sentences(labelled("review")), strict=True)
    assert {step.sentiment for text, step in pairs if "not at all" in text} == {"positive"}


def test_a_sentence_holds_its_phrases():
    assert read("sentence").aspects == ()
    assert {len(example.plan.steps) for example in labelled("sentence")} == {1, 2, 3}
    for example in labelled("sentence"):
        for step in example.plan.steps:
            assert step.sentiment in SENTIMENTS
            assert step.opinion
            assert mentions(example.text, step.aspect)
            assert mentions(example.text, step.opinion)
    for example in everything("sentence"):
        assert len(example.sentences) == 1
        assert (example.plan.user, example.plan.item, example.plan.rating) == (None, None, None)
