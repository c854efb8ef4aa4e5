import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk import ngrams
from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu

from bench.metrics.diversity import Distinct, SelfBleu
from text_cases import TOLERANCE, per_output, plain_tokens, real_reviews, score, text_pools

UNRELATED = ["crisp lager with lemon notes", "our waiter forgot the bread", "parking here costs too much"]
orders = st.integers(1, 4)


def assert_equals_nltk(outputs, order):
    pool = [plain_tokens(output) for output in outputs]
    expected = [
        100 * sentence_bleu(pool[:i] + pool[i + 1 :], text, [1 / order] * order, SmoothingFunction().method1)
        for i, text in enumerate(pool)
    ]
    assert per_output(score(SelfBleu, outputs, order=order)) == pytest.approx(expected, abs=TOLERANCE)


def assert_equals_a_plain_count(outputs, order):
    every = [ngram for output in outputs for ngram in ngrams(plain_tokens(output), order)]
    result = score(Distinct, outputs, order=order)
    assert result.value == len(set(every)) / max(len(every), 1)
    assert list(map(sum, zip(*result.counts, strict=True))) == pytest.approx([len(set(every)), len(every)])


@pytest.mark.parametrize(
    ("outputs", "order", "expected"),
    [
        (["good beer", "good beer"], 1, 0.5),
        (["good beer", "good beer"], 2, 0.5),
        (["good beer", "good beer"], 3, 0),
        (["good good good good", ""], 1, 0.25),
        (UNRELATED, 3, 1),
    ],
)
def test_distinct_values(outputs, order, expected):
    assert score(Distinct, outputs, order=order).value == expected


@pytest.mark.parametrize(
    ("outputs", "order", "expected"),
    [
        pytest.param(UNRELATED, 4, [0, 0, 0], id="a text is not its own reference"),
        pytest.param([*UNRELATED, UNRELATED[0]], 4, [100, 0, 0, 100], id="duplicates count"),
        pytest.param(UNRELATED[:1], 4, [0], id="a pool of one"),
        pytest.param(["a b", "a b", ""], 2, [100, 100, 0], id="an empty output"),
        pytest.param(["a b", "a b"], 4, [31.62, 31.62], id="smoothing"),
        pytest.param(["a a a", "a a b", "a c d"], 1, [66.67, 66.67, 33.33], id="the leader is clipped"),
        pytest.param(["a a a", "a a a", "a c d"], 1, [100, 100, 33.33], id="tied leaders are not"),
        pytest.param(["a", "a b", "a b c"], 1, [36.79, 100, 66.67], id="the shorter of two near lengths"),
        pytest.param(["", "a", "a b c"], 1, [0, 100, 33.33], id="an empty output has a length"),
    ],
)
def test_self_bleu_values(outputs, order, expected):
    result = score(SelfBleu, outputs, order=order)
    assert per_output(result) == pytest.approx(expected, abs=0.005)
    assert result.value == pytest.approx(sum(expected) / len(expected), abs=0.005)


@pytest.mark.parametrize("metric", [Distinct, SelfBleu])
def test_signature_holds_the_number_of_texts(metric):
    assert "|texts:3|" in score(metric, UNRELATED).signature


@given(text_pools, orders)
def test_distinct_equals_a_plain_count(outputs, order):
    assert_equals_a_plain_count(outputs, order)


@given(text_pools, orders)
def test_self_bleu_equals_nltk(outputs, order):
    assert_equals_nltk(outputs, order)


def test_real_text_equals_nltk_and_a_plain_count(real_data):
    reviews = real_reviews(real_data)
    assert_equals_nltk(reviews[:40], 4)
    assert_equals_a_plain_count(reviews, 3)
