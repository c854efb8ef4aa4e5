import pytest
from hypothesis import given
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer
from rouge_score.tokenize import tokenize

from bench.metrics.rouge import RougeL, words
from bench.text import normalise
from text_cases import TOLERANCE, per_output, real_pairs, score, text_pairs

long_texts = st.lists(st.sampled_from("abcd"), min_size=60, max_size=90).map(" ".join)


def assert_equals_rouge_score(pairs):
    scorer = RougeScorer(["rougeL"])
    expected = [100 * scorer.score(normalise(ref), normalise(out))["rougeL"].fmeasure for out, ref in pairs]
    assert per_output(score(RougeL, *zip(*pairs, strict=True))) == pytest.approx(expected, abs=TOLERANCE)


@pytest.mark.parametrize(
    ("outputs", "references", "expected"),
    [
        (["pâté"], ["pété"], 0),
        (["pâté"], ["pâté"], 100),
        (["the waiters smiled"], ["the waiter smiled"], 66.67),
        (["cold was the soup"], ["the soup was cold"], 50),
        (["good beer", "good beer", ""], ["good beer"] * 3, 66.67),
        (["!"], ["!"], 0),
    ],
)
def test_values(outputs, references, expected):
    assert score(RougeL, outputs, references).value == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Crème brûlée—très_bon", "crème brûlée très bon"),
        ("пиво 寿司 हिंदी", "пиво 寿司 हिंदी"),
        ("½ pint, 5€ \u2764\ufe0f", "pint 5"),
    ],
)
def test_only_letters_are_kept_from_outside_ascii(text, expected):
    assert words(text) == expected.split()


@given(st.text(st.characters(max_codepoint=127)))
def test_ascii_words_are_rouge_scores(text):
    assert words(text) == tokenize(normalise(text), None)


@given(text_pairs)
def test_equals_rouge_score(pairs):
    assert_equals_rouge_score(pairs)


@given(long_texts, long_texts)
def test_texts_longer_than_a_machine_word_equal_rouge_score(output, reference):
    assert_equals_rouge_score([(output, reference)])


def test_real_text_equals_rouge_score(real_data):
    pairs = zip(*real_pairs(real_data, 300), strict=True)
    assert_equals_rouge_score([pair for pair in pairs if "".join(pair).isascii()])
