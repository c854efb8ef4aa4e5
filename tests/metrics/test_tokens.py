from string import punctuation

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.metrics.tokens import tokens
from text_cases import plain_tokens, real_reviews

AWKWARD = [*"aé1 .,-'\n\t\xa0\u2028&;$_", "&amp;", "&quot;", "<skipped>", "n't"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ""),
        ("Cold, FLAT beer.", "cold , flat beer ."),
        ("It did n’t cost $4.50", "it didn't cost $ 4.50"),
        ("a 12-ounce well-\nmade ale", "a 12 - ounce well- made ale"),
        ("pa\u0302te\u0301", "pâté"),
    ],
)
def test_tokens(text, expected):
    assert tokens(text) == tuple(expected.split())


@given(st.lists(st.sampled_from(AWKWARD), min_size=10, max_size=60).map("".join) | st.text())
def test_splitting_word_by_word_equals_sacrebleu(text):
    assert list(tokens(text)) == plain_tokens(text)


def test_every_pair_of_marks_is_split_as_sacrebleu_splits_it():
    text = " ".join(f"a{one}{other}b {one}{other}" for one in punctuation for other in punctuation)
    assert list(tokens(text)) == plain_tokens(text)


def test_real_text_equals_sacrebleu(real_data):
    for review in real_reviews(real_data):
        assert list(tokens(review)) == plain_tokens(review)
