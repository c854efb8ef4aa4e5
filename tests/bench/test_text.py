import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk import NLTKWordTokenizer

from bench.text import detokenise, identity, normalise, split_sentences, tokenise

SENTENCES = [
    "Mr. Lee didn't like the $4.50 soup.",
    'The chef\'s "special" (a so-so stew) was cold!',
    "We'd come back... maybe.",
    "Is it worth 20% more?",
]


@pytest.mark.parametrize(
    ("text", "normal"),
    [
        ("I did n't like the waiter 's tone", "i didn't like the waiter's tone"),
        ("It’s  “fine”\n", 'it\'s "fine"'),
        ("pa\u0302te\u0301", "pâté"),
        ("the 'special' dish", "the 'special' dish"),
    ],
)
def test_normalise(text, normal):
    assert normalise(text) == normal


@pytest.mark.parametrize("sentence", SENTENCES[1:])
def test_tokens_are_nltks(sentence):
    theirs = [
        '"' if token in ("``", "''") else token for token in NLTKWordTokenizer().tokenize(sentence.lower())
    ]
    assert tokenise(sentence) == theirs


@pytest.mark.parametrize("sentence", SENTENCES)
def test_detokenising_undoes_tokenising(sentence):
    assert detokenise(tokenise(sentence)) == sentence.lower()


@pytest.mark.parametrize(
    "write",
    [str, str.lower, str.upper, lambda text: " ".join(tokenise(text)), lambda text: text.replace(" ", "\n")],
)
@given(sentences=st.lists(st.sampled_from(SENTENCES), min_size=1, max_size=5))
def test_splitting_ignores_case_tokenisation_and_line_breaks(write, sentences):
    assert list(map(identity, split_sentences(write(" ".join(sentences))))) == list(map(identity, sentences))


@given(st.text(st.sampled_from("aZßİ😀é .!?\"'\n1")))
def test_splitting_loses_no_word(text):
    assert identity("".join(split_sentences(text))) == identity(text)
