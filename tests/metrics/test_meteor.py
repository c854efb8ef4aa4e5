import nltk
import pytest
from hypothesis import given
from nltk.translate.meteor_score import single_meteor_score

from bench.metrics.meteor import Meteor
from bench.metrics.synonyms import synonyms
from text_cases import (
    TOLERANCE,
    per_output,
    plain_tokens,
    real_pairs,
    real_reviews,
    score,
    text_pairs,
)


class WholeTable:
    """Offers NLTK every synonym of a word, as WordNet does, where the metric offers only useful ones."""

    def __init__(self, word=None):
        self.word = word

    def synsets(self, word):
        return [WholeTable(word)]

    def lemmas(self):
        return map(WholeTable, synonyms(self.word))

    def name(self):
        return self.word


@pytest.fixture(scope="module")
def wordnet():
    try:
        nltk.corpus.wordnet.ensure_loaded()
    except LookupError:
        pytest.skip("NLTK finds no WordNet that it will read; NLTK_DATA can name its folder")
    return nltk.corpus.wordnet


def assert_equals_nltk(outputs, references, wordnet):
    expected = [
        100 * single_meteor_score(plain_tokens(reference), plain_tokens(output), wordnet=wordnet)
        for output, reference in zip(outputs, references, strict=True)
    ]
    assert per_output(score(Meteor, outputs, references)) == pytest.approx(expected, abs=TOLERANCE)


@pytest.mark.parametrize(
    ("outputs", "references", "expected"),
    [
        pytest.param(["the waiters smiled"], ["the waiter smiled"], 98.15, id="stems count once"),
        pytest.param(["the beer was cold"], ["the beer was frigid"], 99.22, id="a synonym"),
        pytest.param(["the meal was big"], ["the meal was large"], 73.61, id="stems are looked up"),
        pytest.param(["we ate well"], ["we eat well"], 98.15, id="an irregular verb"),
        pytest.param(["we ate well", ""], ["we ate well"] * 2, 49.07, id="an empty output"),
    ],
)
def test_values(outputs, references, expected):
    assert score(Meteor, outputs, references).value == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize(
    ("word", "name", "is_synonym"),
    [
        pytest.param("geese", "goose", True, id="an exception"),
        pytest.param("coldest", "frigid", True, id="a suffix rule"),
        pytest.param("beerss", "beer", False, id="rules apply once"),
        pytest.param("bed", "be", False, id="an exception stops the rules"),
        pytest.param("abounding", "galore", True, id="an adjective's position is not in its name"),
        pytest.param("car", "cable_car", False, id="phrases are left out"),
        pytest.param("zzzz", "zzzz", False, id="an unknown word"),
    ],
)
def test_synonyms(word, name, is_synonym):
    assert (name in synonyms(word)) == is_synonym


@given(text_pairs)
def test_equals_nltk_given_the_whole_table(pairs):
    assert_equals_nltk(*zip(*pairs, strict=True), WholeTable())


def test_real_text_equals_nltk_given_the_whole_table(real_data):
    assert_equals_nltk(*real_pairs(real_data, 100), WholeTable())


def test_real_text_equals_nltk_with_wordnet(real_data, wordnet):
    assert_equals_nltk(*real_pairs(real_data, 100), wordnet)


def test_synonyms_of_real_words_are_wordnets(real_data, wordnet):
    for word in {word for review in real_reviews(real_data)[:100] for word in plain_tokens(review)}:
        assert_synonyms_are_wordnets(word, wordnet)


def test_synonyms_of_inflected_words_are_wordnets(wordnet):
    endings = ["", "s", "es", "ses", "ves", "ies", "men", "ed", "ing", "er", "est"]
    for root in ["ax", "be", "box", "chair", "dish", "fr", "good", "lea", "off", "paris", "rip", "win"]:
        for ending in endings:
            assert_synonyms_are_wordnets(root + ending, wordnet)


def assert_synonyms_are_wordnets(word, wordnet):
    names = {name for synset in wordnet.synsets(word) for name in synset.lemma_names()}
    assert synonyms(word) == {name for name in names if "_" not in name}, word
