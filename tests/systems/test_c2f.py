"""C2F's topics and sketches, and its three networks against slow obvious versions."""

import math
from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from bench.hardware import Hardware
from bench.systems.c2f.sketches import SLOT, Sketcher, part_of_speech
from bench.systems.c2f.topics import TopicModel, fit_topics
from bench.systems.recurrent.reviews import Sequences
from bench.systems.recurrent.vocabulary import END, START, UNKNOWN
from tiny import (
    REVIEWS,
    SEEDS,
    SKETCHER,
    TAGS,
    WORDS,
    Cells,
    as_arrays,
    as_lists,
    assert_close,
    assert_greedy,
    assert_same_loss,
    attend,
    attribute_vectors,
    config,
    ended,
    mlp,
    network,
    nll,
    outputs_of,
    write,
)

FIRST_TOPIC = 3
# The first label stands for the topic.
MERGED = [
    review._replace(sentences=[units[:-1] for units in as_lists(SKETCHER.merge(ended(review.sentences)))])
    for review in REVIEWS
]


def begin(stage, review):
    vectors = attribute_vectors(stage, review.attributes)
    return Cells(stage.gru, mlp(stage.encoder, *vectors).chunk(2)), vectors


def sketch_of(units):
    return [SKETCHER.sketch_ids[unit] for unit in units]


def slow_topics(stage, review):
    gru, vectors = begin(stage, review)
    return [
        (stage.output(attend(stage.attention, gru(stage.topics.weight[previous]), vectors)[0]), topic)
        for previous, topic in pairwise([START, *(FIRST_TOPIC + topic for topic, _ in review.labels), END])
    ]


def slow_sketches(stage, review, sketches):
    """For each sentence, (logits, token) pairs. The state carries over."""
    (gru, vectors), read = begin(stage, review), []
    for (topic, _), sketch in zip(review.labels, sketches, strict=True):
        read.append([])
        for previous, token in pairwise([START, *sketch, END]):
            state = gru(stage.tokens.weight[previous] * stage.topics.weight[topic])
            features = torch.cat([attend(stage.attention, state, vectors)[0], stage.topics.weight[topic]])
            read[-1].append((stage.output(features), token))
    return read


def slow_encoding(encoder, sketch):
    values, zero = [encoder.tokens.weight[token] for token in sketch], torch.zeros(3, dtype=torch.float64)
    for forwards, backwards in zip(encoder.forwards, encoder.backwards, strict=True):
        left = list(map(Cells(forwards, [zero]), values))
        right = list(map(Cells(backwards, [zero]), values[::-1]))[::-1]
        values = [torch.cat(pair) for pair in zip(left, right, strict=True)]
    return values


def slow_words(stage, review, sketches):
    """(logits, word) pairs for the slots. The state carries over."""
    (gru, vectors), read = begin(stage, review), []
    for (topic, _), units, sketch in zip(review.labels, review.sentences, sketches, strict=True):
        encoded = slow_encoding(stage.sketch_encoder, [*sketch, END])
        for t, (previous, token) in enumerate(zip([START, *units], [*sketch, END], strict=True)):
            state = gru(stage.units.weight[previous], encoded[t])
            if SKETCHER.fixed_units[token] == SLOT:
                attended, context = attend(stage.attention, state, vectors)
                logits = list(
                    stage.output(mlp(stage.mix, attended, stage.sketch_encoder.tokens.weight[token]))
                )
                biases = mlp(stage.topic_bias, state, context, stage.topics.weight[topic])
                for word, bias in zip(SKETCHER.topic_words[topic], biases, strict=True):
                    logits[word] = logits[word] + bias
                read.append((torch.stack(logits), units[t]))
    return read


def test_the_topic_networks_loss(device):
    model, twin = network("c2f", device).topics, network("c2f").topics
    assert_same_loss(
        model, model.loss(as_arrays(MERGED)), twin, sum(nll(slow_topics(twin, r)) for r in MERGED)
    )


def test_the_sketch_networks_loss(device):
    model, twin = network("c2f", device).sketches, network("c2f").sketches
    total = sum(nll(read) for r in MERGED for read in slow_sketches(twin, r, map(sketch_of, r.sentences)))
    assert_same_loss(model, model.loss(as_arrays(MERGED)), twin, total)


def test_the_word_networks_loss(device):
    model, twin = network("c2f", device).words, network("c2f").words
    total = sum(nll(slow_words(twin, r, map(sketch_of, r.sentences))) for r in MERGED)
    assert_same_loss(model, model.loss(as_arrays(MERGED)), twin, total)


def test_a_sentence_without_slots_has_no_word_loss(device):
    kept = MERGED[1]._replace(sentences=[[3, 6, 8, len(WORDS)]])
    assert network("c2f", device).words.loss(as_arrays([kept])) == 0


def test_greedy_topics_sketches_and_words_are_the_arg_max(monkeypatch, device):
    model, twin, calls = network("c2f", device), network("c2f"), []
    fill, word_logits = model.words.write, model.words.logits
    topic_steps, sketch_steps, slot_steps = (
        outputs_of(model.topics.output),
        outputs_of(model.sketches.output),
        [],
    )

    def spy_on_slots(states, attributes, tokens, topics):
        logits = word_logits(states, attributes, tokens, topics)
        if SKETCHER.fixed_units[int(tokens[0])] == SLOT:
            slot_steps.append(logits[0])
        return logits

    def spy(start, topics, sketches, *rest):
        units, state = fill(start, topics, sketches, *rest)
        calls.append((int(topics[0]), as_lists(sketches)[0][:-1], units[0]))
        return units, state

    monkeypatch.setattr(model.words, "write", spy)
    monkeypatch.setattr(model.words, "logits", spy_on_slots)
    later_slots = 0
    for review in REVIEWS:
        for seen in (calls, topic_steps, sketch_steps, slot_steps):
            seen.clear()
        (written,) = write(model, [review], config("c2f").decoding, [0])
        topics, sketches, units = zip(*calls, strict=True)
        own = review._replace(labels=[(topic, 0) for topic in topics], sentences=units)
        assert written == [SKETCHER.split(sentence) for sentence in units]
        for place, (logits, topic) in enumerate(slow_topics(twin.topics, own)[:3]):
            assert_close(topic_steps[place], logits)
            unused = [FIRST_TOPIC + other for other in range(4) if other not in topics[:place]]
            assert topic == max([*unused, END] if place else unused, key=logits.tolist().__getitem__)
        sentences, slots = slow_sketches(twin.sketches, own, sketches), slow_words(twin.words, own, sketches)
        assert_close(sketch_steps, [logits for predictions in sentences for logits, _ in predictions[:6]])
        assert_close(slot_steps, [logits for logits, _ in slots])
        for predictions in sentences:
            assert_greedy(predictions, END, 6)
        for slot in slots:
            assert_greedy([slot], END, 1)
        later_slots += sum(SKETCHER.fixed_units[token] == SLOT for sketch in sketches[1:] for token in sketch)
    assert later_slots


@pytest.mark.parametrize("strategy", ["greedy", "sample", "beam"])
def test_slots_are_filled_with_words_and_the_rest_is_copied(device, strategy):
    stage = network("c2f", device).words
    sketches = [sketch_of(review.sentences[0]) for review in MERGED]
    decoding = config("c2f", decoding={"strategy": strategy, "max_tokens": 1, "no_repeat_ngram": 1}).decoding
    with Hardware(device).exact():
        start, topics = stage.begin(as_arrays(MERGED)), torch.arange(4, device=device)
        written, _ = stage.write(start, topics, ended(sketches), decoding, SEEDS)
    for sketch, units in zip(sketches, written, strict=True):
        for token, unit in zip(sketch, units, strict=True):
            fixed = SKETCHER.fixed_units[token]
            assert END < unit < len(WORDS) if fixed == SLOT else unit == fixed


def test_a_sketch_keeps_common_words_topic_words_and_ngrams():
    text = ended([[3, 5, 4, 8], [3, 5, 4, 9], [6, 4, 12, 10], [7, 4, 12, UNKNOWN], [4, 12], [UNKNOWN] * 9])
    sketcher = Sketcher.learn(text, TAGS, np.array([[6, 7], [8, 9]]), kept_words=1, kept_ngrams=1)
    assert sketcher.ngrams == [[3, 5, 4], [4, 12]]
    units = sketcher.merge(ended([[3, 5, 4, 12, 8], [3, 7, 4, 12, 9, 6, UNKNOWN]]))
    assert as_lists(units) == [[13, 12, 8, END], [3, 7, 14, 9, 6, UNKNOWN, END]]
    sketches = as_lists(sketcher.sketch(units))
    kept = [[sketcher.fixed_units[token] for token in sketch] for sketch in sketches]
    assert kept == [[13, SLOT, 8, END], [3, SLOT, 14, SLOT, 6, UNKNOWN, END]]
    adverb, noun, adjective, unknown = sketches[0][1], *sketches[1][1:6:2]
    assert len({adverb, noun, adjective}) == 3
    assert unknown == UNKNOWN


@given(st.lists(st.lists(st.sampled_from([UNKNOWN, 3, 4, 5, 8, 12]), max_size=8), min_size=1, max_size=4))
def test_units_split_back_into_the_words_and_align_with_the_sketch(sentences):
    units = SKETCHER.merge(ended(sentences))
    assert [SKETCHER.split(merged) for merged in as_lists(units)] == as_lists(ended(sentences))
    for merged, sketch in zip(as_lists(units), as_lists(SKETCHER.sketch(units)), strict=True):
        for unit, token in zip(merged, sketch, strict=True):
            assert SKETCHER.fixed_units[token] in ((unit, SLOT) if unit < len(WORDS) else (unit,))


def test_parts_of_speech():
    words = ["<unknown>", "the", "soup", "was", "very", "delicious", ".", "zzyzx"]
    assert part_of_speech(words) == ["NN", "DT", "NN", "VBD", "RB", "JJ", ".", "NN"]


def test_a_sentences_likelihood_sums_out_the_switch():
    model = TopicModel(np.array([[0.4, 0.1], [0.1, 0.4]]), np.array([0.2, 0.3]), np.array([0.4, 0.6]))
    expected = [[math.log(0.6 * 0.6 * 0.4), math.log(0.3 * 0.3 * 0.7)], [0, 0]]
    assert model.log_likelihoods(Sequences.of([[0, 0, 1], []])) == pytest.approx(np.array(expected))


def test_the_topic_model_recovers_planted_topics():
    random = np.random.default_rng(0)
    planted = random.integers(3, size=600)  # topic k owns the words 6k to 6k + 5; 18 to 20 are background
    own, shared = 6 * planted[:, None] + random.integers(6, size=(600, 4)), random.integers(18, 21, (600, 2))
    sentences = Sequences.of(np.hstack([own, shared]).tolist())
    authors, recovered = random.integers(20, size=600), 0
    for seed in range(5):
        model = fit_topics(sentences, authors, 21, topics=3, sweeps=100, seed=seed)
        found = model.log_likelihoods(sentences).argmax(1)
        same_groups = len(set(found)) == len(set(zip(planted, found, strict=True))) == 3
        recovered += same_groups and (model.top_words(4)[found] // 6 == planted[:, None]).all()
    assert recovered >= 3  # a chain can settle with two topics merged


def test_a_slot_penalty_keeps_parts_of_speech_out_of_sketches():
    def slots(penalty):
        stage = network("c2f").sketches
        decoding = config("c2f", decoding={"strategy": "sample"}).decoding.model_copy(
            update={"slot_penalty": penalty}
        )
        with torch.no_grad():
            sketches, _ = stage.write(stage.begin(as_arrays(REVIEWS)), torch.arange(4), decoding, SEEDS)
        return [SKETCHER.fixed_units[token] for token in sketches.values].count(SLOT)

    assert slots(0.0) > slots(50.0) == 0
