import pytest
from hypothesis import given
from sacrebleu.metrics import BLEU

from bench.errors import UserError
from bench.metrics.bleu import Bleu, corpus_bleu
from bench.text import normalise
from text_cases import TOLERANCE, real_pairs, score, text_pairs

SOUP, WAITER = "the soup was very cold", "our waiter smiled all night"


def assert_equals_sacrebleu(outputs, references):
    for order in range(1, 5):
        expected = BLEU(max_ngram_order=order, force=True).corpus_score(
            list(map(normalise, outputs)), [list(map(normalise, references))]
        )
        actual = score(Bleu, outputs, references, order=order)
        assert actual.value == pytest.approx(expected.score, abs=TOLERANCE)


@pytest.mark.parametrize(
    ("outputs", "references", "order", "expected"),
    [
        pytest.param([SOUP, "wow"], [SOUP, "wow"], 4, 100, id="a short text"),
        pytest.param([SOUP, ""], [SOUP, WAITER], 4, 36.79, id="an empty output"),
        pytest.param([SOUP], [""], 4, 0, id="an empty reference"),
        pytest.param([SOUP, WAITER], [WAITER, SOUP], 1, 0, id="another output's reference"),
        pytest.param(["the the the the"], ["the soup"], 1, 25, id="clipping"),
        pytest.param(["the soup was hot"], ["the soup was cold"], 2, 70.71, id="bigrams"),
        pytest.param(["the soup was hot"], ["the soup was cold"], 4, 59.46, id="smoothing"),
    ],
)
def test_values(outputs, references, order, expected):
    assert score(Bleu, outputs, references, order=order).value == pytest.approx(expected, abs=0.005)


def test_counts_give_the_score_of_any_selection():
    result = score(Bleu, ["the soup was hot", ""], [SOUP, WAITER], order=2)
    assert result.counts == [[4, 5, 3, 2, 4, 3], [0, 5, 0, 0, 0, 0]]
    assert corpus_bleu(result.counts[0]) == score(Bleu, ["the soup was hot"], [SOUP], order=2).value


@pytest.mark.parametrize("order", [0, 5])
def test_other_orders_are_refused(order):
    with pytest.raises(UserError, match="order"):
        Bleu.config_class().parse({"order": order}, "metrics.bleu")


@given(text_pairs)
def test_equals_sacrebleu(pairs):
    assert_equals_sacrebleu(*zip(*pairs, strict=True))


def test_real_text_equals_sacrebleu(real_data):
    assert_equals_sacrebleu(*real_pairs(real_data, 300))
