"""gC2S, Attr2Seq and HRGM against slow obvious versions."""

import math
from itertools import pairwise

import pytest
import torch

from bench.systems.recurrent.vocabulary import END, SPECIAL_WORDS, START, Vocabulary
from tiny import (
    REVIEWS,
    SEEDS,
    WORDS,
    Cells,
    Review,
    as_arrays,
    assert_close,
    assert_greedy,
    assert_same_loss,
    attend,
    attribute_vectors,
    config,
    mlp,
    network,
    nll,
    outputs_of,
    system,
    training_data,
    write,
)

STOP = len(WORDS)


def slow_gc2s(model, attributes):
    """A function from the previous word to the next logits."""
    context = mlp(model.encoder, *attribute_vectors(model, attributes))
    lstm = Cells(model.recurrent, [context, context])

    def step(word):
        state = lstm(model.words.weight[word])
        return model.output(state + torch.sigmoid(model.gate(state)) * context)

    return step


def slow_attr2seq(model, attributes):
    vectors = attribute_vectors(model, attributes)
    lstm = Cells(model.recurrent, mlp(model.encoder, *vectors).chunk(2))
    return lambda word: model.output(attend(model.attention, lstm(model.words.weight[word]), vectors)[0])


SLOW = {"gc2s": slow_gc2s, "attr2seq": slow_attr2seq}


def slow_hrgm(model, review):
    """For each sentence, (logits, word) pairs."""
    k = [mlp(model.label_mlp, model.aspects.weight[a], model.sentiments.weight[y]) for a, y in review.labels]
    g = mlp(model.encoder, *attribute_vectors(model, review.attributes), sum(k) / len(k))
    sentence_lstm, state, read = Cells(model.sentence_lstm, [g]), torch.zeros_like(g), []
    for i, sentence in enumerate(review.sentences):
        summary = sentence_lstm(state, k[i])
        scores = [
            k[j] @ model.query(summary) / math.sqrt(5) + (i == j) * model.alignment for j in range(len(k))
        ]
        focus = torch.stack(scores).softmax(0) @ torch.stack(k)
        word_lstm = Cells(model.word_lstm, [mlp(model.first_state_mlp, summary, focus)])
        read.append([])
        for previous, word in pairwise([START, *sentence, END]):
            state = word_lstm(model.words.weight[previous], focus)
            read[-1].append((model.output(state), word))
    return read


@pytest.mark.parametrize("name", SLOW)
def test_the_loss_of_a_whole_review(device, name):
    model, twin, total = network(name, device), network(name), 0
    for review in REVIEWS:
        step = SLOW[name](twin, review.attributes)
        text = [word for sentence in review.sentences for word in [*sentence, END]]
        total += nll((step(previous), word) for previous, word in pairwise([START, *text[:-1], STOP]))
    batch = as_arrays(REVIEWS)
    assert_same_loss(model, model.loss(batch), twin, total)
    assert STOP not in batch.words.values


@pytest.mark.parametrize("name", SLOW)
def test_a_greedy_review_is_the_arg_max_cut_into_sentences(device, name):
    model, twin, expected = network(name, device), network(name), []
    for review in REVIEWS:
        step, word, sentences = SLOW[name](twin, review.attributes), START, [[]]
        for _ in range(12):
            logits = step(word).tolist()
            word = max(
                range(END + 1, STOP) if word in (START, END) else range(END, STOP + 1), key=logits.__getitem__
            )
            if word == STOP:
                break
            sentences = [*sentences, []] if word == END else [*sentences[:-1], [*sentences[-1], word]]
        expected.append([sentence for sentence in sentences if sentence])
    assert any(expected)
    assert write(model, REVIEWS, config(name, decoding={"max_tokens": 12}).decoding) == expected


@pytest.mark.parametrize("name", SLOW)
def test_a_whole_review_is_cut_at_each_end_and_stops_at_stop(monkeypatch, name):
    model, script = network(name), iter([3, 5, END, END, 6, STOP, 7])
    monkeypatch.setattr(model, "_step", lambda _, state: (torch.eye(STOP + 1)[[next(script)]], state))
    assert write(model, REVIEWS[:1], config(name, decoding={"max_tokens": 9}).decoding, [0]) == [
        [[3, 5], [6]]
    ]


@pytest.mark.parametrize("name", SLOW)
def test_more_beams_than_words(name):
    vocabulary = Vocabulary([*SPECIAL_WORDS, "good"], [], [], ["food"])
    settings = config(name, decoding={"strategy": "beam", "beams": 5})
    model = type(network(name))(vocabulary, settings).eval()
    (review,) = write(model, [Review((0, 0, 1), [(0, 0)], [[]])], settings.decoding, [0])
    assert {word for sentence in review for word in sentence} <= {3}


def test_hrgms_loss(device):
    model, twin = network("hrgm", device), network("hrgm")
    total = sum(nll(sentence) for review in REVIEWS for sentence in slow_hrgm(twin, review))
    assert_same_loss(model, model.loss(as_arrays(REVIEWS)), twin, total)


def test_hrgms_greedy_words_are_the_arg_max(device):
    written, twin = write(network("hrgm", device), REVIEWS, config("hrgm").decoding), network("hrgm")
    for review, sentences in zip(REVIEWS, written, strict=True):
        assert len(sentences) == len(review.labels)
        for predictions in slow_hrgm(twin, review._replace(sentences=sentences)):
            assert_greedy(predictions, END, 6)


@pytest.mark.parametrize("name", [*SLOW, "hrgm"])
def test_each_step_of_writing_has_the_teacher_forced_logits(device, name):
    model, twin, review = network(name, device), network(name), REVIEWS[2]
    seen, read = outputs_of(model.output), []
    model.words.register_forward_pre_hook(lambda _table, ids: read.append(int(ids[0][0])))
    decoding = config(name, decoding={"strategy": "sample", "temperature": 3.0, "min_tokens": 6}).decoding
    (sentences,) = write(model, [review], decoding, [0])
    if name == "hrgm":
        forced = slow_hrgm(twin, review._replace(sentences=sentences))
        assert_close(seen, [logits for predictions in forced for logits, _ in predictions[:6]])
    else:
        assert len(read) == 6
        assert_close(seen, list(map(SLOW[name](twin, review.attributes), read)))


def test_hrgms_fine_tuning_starts_from_the_model_of_the_pool(device):
    model = network("hrgm", device)
    before = model.loss(
        as_arrays([review._replace(labels=[(4, 3)] * len(review.labels)) for review in REVIEWS])
    )
    model.start_labels_from_unknown()
    assert_close(model.loss(as_arrays(REVIEWS)), before)


def test_hrgm_reads_the_pool_without_labels(tmp_path):
    curves, systems = [], [system("hrgm"), system("hrgm")]
    for shift in (0, 1):
        (tmp_path / str(shift)).mkdir()
        curves.append(systems[shift].fit(training_data(shift), tmp_path / str(shift))["curves"])
    assert curves[0]["pool"] == curves[1]["pool"]
    assert not torch.equal(*(fitted.network.aspects.weight for fitted in systems))


@pytest.mark.parametrize("name", ["gc2s", "attr2seq"])
def test_a_network_that_longs_to_stop_still_writes_a_word(name):
    model = network(name)
    with torch.no_grad():
        model.output.bias[[END, model.stop]] += torch.tensor([60.0, 50.0], dtype=model.output.bias.dtype)
        written = model.write(as_arrays(REVIEWS), config(name).decoding, SEEDS)
    assert [list(map(len, review)) for review in written] == [[1, 1, 1]] * 4
