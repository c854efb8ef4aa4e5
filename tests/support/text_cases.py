"""Texts and plain reference computations that the tests of the text metrics share."""

import json

from hypothesis import strategies as st
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

from bench.examples import Output
from bench.metric import Sample
from bench.text import normalise

TOLERANCE = 1e-6

# Few words, so that matches, repeats and equal lengths are common.
WORDS = ["the", "The", "beer", "beers", "was", "cold", "frigid", "ate", "eat", "did n't", "4.5", "ok,", "!"]
texts = st.lists(st.sampled_from(WORDS), max_size=12).map(" ".join)
text_pairs = st.lists(st.tuples(texts, texts), min_size=1, max_size=6)
text_pools = st.lists(texts, min_size=2, max_size=8)


def score(metric, outputs, references=(), **settings):
    sample = Sample([Output(text) for text in outputs], references)
    return metric("metric", metric.config_class()(**settings), None).score(sample)


def per_output(result):
    return [value for (value,) in result.counts]


def plain_tokens(text):
    return Tokenizer13a()(normalise(text)).split()


def real_reviews(folder, dataset="yelp"):
    with (folder / dataset / "labels.jsonl").open(encoding="utf-8") as lines:
        return [" ".join(sentence["text"] for sentence in json.loads(line)["sentences"]) for line in lines]


def real_pairs(folder, count):
    reviews = real_reviews(folder)
    return reviews[:count], reviews[count : 2 * count]
