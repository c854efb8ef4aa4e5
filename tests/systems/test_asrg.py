"""ASRG against the equations of Chen et al. (2021), written out word by word."""

import copy
import math
from functools import partial

import numpy as np
import pytest
import torch

from bench.errors import UserError
from bench.hardware import Hardware
from bench.registry import SYSTEMS
from bench.settings import Settings
from bench.systems.asrg.classifier import Classifier, rewards
from bench.systems.asrg.generator import Generator
from bench.systems.asrg.mutual_learning import Ensemble, MutualLearning
from bench.systems.recurrent.vocabulary import END, SPECIAL_WORDS, START, Vocabulary
from bench.training.loop import Trainer
from tiny import (
    REVIEWS,
    VOCABULARY,
    Cells,
    Review,
    as_arrays,
    assert_close,
    assert_greedy,
    assert_same_loss,
    attribute_vectors,
    config,
    ended,
    gradients,
    mlp,
    network,
    nll,
    randomise,
    write,
)

BATCH = as_arrays(REVIEWS)
SENTENCES = [sentence for review in REVIEWS for sentence in review.sentences]
LABELS = [label for review in REVIEWS for label in review.labels]
CERTAIN = torch.ones(len(LABELS), 2, dtype=torch.float64)
WEIGHTS = torch.linspace(0.1, 0.9, 2 * len(LABELS), dtype=torch.float64).view(-1, 2)
ZERO = torch.zeros(8, dtype=torch.float64)


def slow_convolution(g, sentence):
    kernel = g.convolution.weight.view(8, 3, -1).transpose(1, 2)
    words = g.words.weight[[START, *sentence, END]].T
    return torch.nn.functional.conv1d(words, kernel, g.convolution.bias).max(1).values


def slow_contexts(g, sentences):
    contexts = [ZERO]
    for sentence in sentences[:-1]:
        contexts.append(mlp(g.context_mlp, contexts[-1], slow_convolution(g, sentence)))
    return contexts


def slow_read(g, reviews, noise=None):
    """For each sentence: (logits, word) pairs, and the logits of its aspect and of its sentiment."""
    read = []
    for attributes, labels, sentences in reviews:
        for (a, y), sentence, context in zip(labels, sentences, slow_contexts(g, sentences), strict=True):
            outline = mlp(g.outline_mlp, *attribute_vectors(g, attributes), context)
            z = g.mean.weight[3 * a + y]
            if noise is not None:
                z = z + g.log_variance.weight[3 * a + y].exp().sqrt() * noise[len(read)]
            gru = Cells(g.gru, [mlp(g.first_state_mlp, outline, z)])
            states = [gru(g.words.weight[word]) for word in [START, *sentence]]
            words = [(g.output(state), word) for state, word in zip(states, [*sentence, END], strict=True)]
            mean = sum(states) / len(states)
            read.append((words, g.aspect_head.weight @ mean, g.sentiment_head.weight @ mean))
    return read


def slow_losses(g, reviews, noise=None):
    """[S, 3]: the unweighted losses of the words, the aspect and the sentiment."""
    labels = [label for review in reviews for label in review.labels]
    return torch.stack(
        [
            torch.stack([nll(words), nll([(aspect, a)]), nll([(sentiment, y)])])
            for (words, aspect, sentiment), (a, y) in zip(slow_read(g, reviews, noise), labels, strict=True)
        ]
    )


def slow_weighted_loss(g, reviews, weights):
    words, aspects, sentiments = slow_losses(g, reviews).T
    a, y = weights.T
    return (words * a * y).sum() + (aspects * a).sum() + (sentiments * y).sum()


@torch.no_grad()
def slow_log_likelihoods(g, reviews):
    under = [[r._replace(labels=[divmod(pair, 3)] * len(r.labels)) for r in reviews] for pair in range(12)]
    return -torch.stack([slow_losses(g, relabelled)[:, 0] for relabelled in under], 1).view(-1, 4, 3)


def slow_states(c, sentence):
    gru = Cells(c.gru, [ZERO])
    return torch.stack([gru(c.words.weight[word]) for word in [*sentence, END]])


def slow_classify(c, sentence):
    states = slow_states(c, sentence)
    aspect, sentiment = ((states @ v).softmax(0) @ states for v in c.attention.weight)
    both = torch.cat([aspect, sentiment])
    return (c.aspect_head.weight @ aspect).softmax(0), (c.sentiment_head.weight @ both).softmax(0)


def slow_expected_reward(c, sentences, reward):
    total = 0
    for sentence, table in zip(sentences, reward, strict=True):
        aspects, sentiments = slow_classify(c, sentence)
        total += sum(aspects[a] * sentiments[y] * table[a, y] for a in range(4) for y in range(3))
    return total / len(sentences)


@pytest.fixture
def generators(device):
    return network("asrg", device), network("asrg")


@pytest.fixture
def classifiers(device):
    return network("classifier", device), network("classifier")


# ---------------------------------------------------------------- The generator


def test_eq_1_the_outline_mixes_user_item_rating_and_context(generators, device):
    g, twin = generators
    context = torch.linspace(-1, 1, 8, dtype=torch.float64)
    outline = g.outline(torch.tensor([[2, 3, 5]], device=device), context[None].to(device))
    assert_close(outline[0], mlp(twin.outline_mlp, *attribute_vectors(twin, (2, 3, 5)), context))


def test_eq_2_a_sentence_is_convolved_and_max_pooled(generators):
    g, twin = generators
    assert_close(g.convolve(ended(SENTENCES)), torch.stack([slow_convolution(twin, s) for s in SENTENCES]))


@pytest.mark.parametrize("reviews", [REVIEWS, REVIEWS[1:2]], ids=["mixed", "one sentence"])
def test_eq_2_the_context_holds_only_the_earlier_sentences(generators, reviews):
    g, twin = generators
    expected = [context for review in reviews for context in slow_contexts(twin, review.sentences)]
    assert_close(g.contexts(as_arrays(reviews)), torch.stack(expected))


def test_eq_3_word_probabilities(generators):
    g, twin = generators
    assert_same_loss(g, g.text_loss(BATCH), twin, slow_losses(twin, REVIEWS)[:, 0].sum())


def test_eq_3_each_written_word_is_the_arg_max(generators):
    g, twin = generators
    written = write(g, REVIEWS, config("asrg", decoding={"noise": 0}).decoding)
    reviews = [review._replace(sentences=own) for review, own in zip(REVIEWS, written, strict=True)]
    assert len({tuple(sentence) for own in written for sentence in own}) > 3
    for words, _, _ in slow_read(twin, reviews):
        assert_greedy(words, END, 6)


def test_eq_4_the_heads_read_the_mean_of_the_states(generators, device):
    g, twin = generators
    seen = []
    for head in (g.aspect_head, g.sentiment_head):
        head.register_forward_hook(lambda _head, _inputs, logits: seen.append(logits))
    g.loss(BATCH, CERTAIN.to(device))
    _, aspects, sentiments = zip(*slow_read(twin, REVIEWS), strict=True)
    assert_close(seen, [torch.stack(aspects), torch.stack(sentiments)])


def test_eq_5_the_labelled_loss_sums_words_aspects_and_sentiments(generators, device):
    g, twin = generators
    assert_same_loss(g, g.loss(BATCH, CERTAIN.to(device)), twin, slow_losses(twin, REVIEWS).sum())


def test_eq_5_in_training_z_is_drawn_and_its_variance_learns(generators, device):
    g, twin = generators
    torch.manual_seed(0)
    noise = torch.randn(len(LABELS), 8, device=device).cpu()
    torch.manual_seed(0)
    loss = g.train().loss(BATCH, CERTAIN.to(device))
    assert_same_loss(g, loss, twin, slow_losses(twin, REVIEWS, noise).sum())
    assert g.log_variance.weight.grad.abs().sum() > 0


def test_eq_6_words_are_weighed_by_both_confidences(generators, device):
    g, twin = generators
    expected = (slow_losses(twin, REVIEWS)[:, 0] * WEIGHTS[:, 0] * WEIGHTS[:, 1]).sum()
    actual = gradients(g, g.loss(BATCH, WEIGHTS.to(device)))  # no other term reaches the output layer
    assert_close(actual["output.weight"], gradients(twin, expected)["output.weight"])


@pytest.mark.parametrize(("column", "head"), [(0, "aspect_head.weight"), (1, "sentiment_head.weight")])
def test_eq_7_each_head_is_weighed_by_its_own_confidence(generators, device, column, head):
    g, twin = generators
    expected = (slow_losses(twin, REVIEWS)[:, 1 + column] * WEIGHTS[:, column]).sum()
    assert_close(gradients(g, g.loss(BATCH, WEIGHTS.to(device)))[head], gradients(twin, expected)[head])


def test_eq_8_the_unlabelled_loss_sums_the_three(generators, device):
    g, twin = generators
    assert_same_loss(g, g.loss(BATCH, WEIGHTS.to(device)), twin, slow_weighted_loss(twin, REVIEWS, WEIGHTS))


@pytest.mark.parametrize("noise", [1.0, 0.5, 0.0])
def test_written_z_has_the_mean_and_variance_of_its_label_pair(generators, monkeypatch, noise):
    g, twin = generators
    drawn, first_state, count = [], g.first_state, 1000
    monkeypatch.setattr(g, "first_state", lambda outline, z: drawn.append(z) or first_state(outline, z))
    decoding = config("asrg", decoding={"noise": noise, "max_tokens": 1}).decoding
    write(g, [REVIEWS[0]] * count, decoding, range(count))
    standard = [
        (z.cpu() - twin.mean.weight[3 * a + y]) / twin.log_variance.weight[3 * a + y].exp().sqrt()
        for z, (a, y) in zip(drawn, REVIEWS[0].labels, strict=True)
    ]
    standard = torch.cat(standard, 1).detach()  # independent, within a sentence and between sentences
    assert standard.mean(0).abs().max() <= 0.15 * noise + 1e-9
    assert (standard.T.cov() - noise**2 * torch.eye(16)).abs().max() <= 0.2 * noise**2 + 1e-9


def test_the_generated_context_is_the_teacher_forced_one(generators, monkeypatch):
    g, twin = generators
    seen, outline = [], g.outline
    monkeypatch.setattr(g, "outline", lambda ids, context: seen.append(context) or outline(ids, context))
    written = write(g, REVIEWS, config("asrg", decoding={"strategy": "sample"}).decoding)
    forced = [slow_contexts(twin, sentences) for sentences in written]
    assert_close(seen, [torch.stack([c[place] for c in forced if len(c) > place]) for place in range(3)])


# ---------------------------------------------------------------- The classifier


def test_eq_9_the_gru_reads_every_word_and_the_end(classifiers):
    c, twin = classifiers
    seen = []
    c.gru.register_forward_hook(lambda _gru, inputs, states: seen.append(inputs[1].take(states)))
    c(BATCH.words)
    assert_close(seen[0], torch.cat([slow_states(twin, sentence) for sentence in SENTENCES]))


@pytest.mark.parametrize("sharpness", [1, 10_000])
def test_eq_10_attention_stays_within_a_sentence_with_a_vector_for_each_label(classifiers, sharpness):
    c, twin = classifiers
    for model in classifiers:
        model.attention.weight.data *= sharpness
    seen = []
    c.sentiment_head.register_forward_pre_hook(lambda _head, inputs: seen.append(inputs[0]))
    c(BATCH.words)
    for pooled, sentence in zip(seen[0], SENTENCES, strict=True):
        states = slow_states(twin, sentence)
        assert_close(pooled, torch.cat([(states @ v).softmax(0) @ states for v in twin.attention.weight]))


def test_eq_11_label_probabilities_and_predictions(classifiers):
    c, twin = classifiers
    slow = [torch.stack(part) for part in zip(*(slow_classify(twin, s) for s in SENTENCES), strict=True)]
    assert_close([part.exp() for part in c(BATCH.words)], slow)
    labels, confidences = c.predict(BATCH.words)
    assert labels.T.tolist() == [part.argmax(1).tolist() for part in slow]
    assert_close(torch.from_numpy(confidences.T), torch.stack([part.max(1).values for part in slow]))


def test_eq_12_the_labelled_loss(classifiers):
    c, twin = classifiers
    total = 0
    for sentence, (a, y) in zip(SENTENCES, LABELS, strict=True):
        aspects, sentiments = slow_classify(twin, sentence)
        total -= aspects[a].log() + sentiments[y].log()
    assert_same_loss(c, c.labelled_loss(BATCH.words, BATCH.labels), twin, total / len(LABELS))


def test_eq_13_the_likelihood_under_every_label_pair(generators):
    g, twin = generators
    assert_close(g.log_likelihoods(BATCH), slow_log_likelihoods(twin, REVIEWS))


@pytest.mark.parametrize(
    ("form", "threshold", "expected"),
    [
        ("product", 0, [[0.36, 0.04], [0.008, 0.000064]]),
        ("product", 0.05, [[0.36, 0], [0, 0]]),
        ("geometric-mean", 0, [[0.6, 0.2], [0.2, 0.04]]),
        ("geometric-mean", 0.05, [[0.6, 0.2], [0.2, 0]]),
    ],
)
def test_eq_13_and_14_both_forms_of_the_reward(form, threshold, expected):
    products = torch.tensor([[[0.9 * 0.4, 0.1 * 0.4]], [[0.1 * 0.2 * 0.4, 0.04**3]]])
    settings = config("asrg", reward=form, reward_threshold=threshold)
    assert_close(rewards(products.log(), torch.tensor([2, 3]), settings)[:, 0], torch.tensor(expected))


def test_eq_14_a_reward_equal_to_the_threshold_is_kept():
    kept = rewards(torch.tensor([[[0.0, -0.01]]]), torch.tensor([1]), config("asrg", reward_threshold=1))
    assert kept.tolist() == [[[1, 0]]]


def test_eq_15_the_expected_reward(classifiers, device):
    c, twin = classifiers
    reward = torch.rand(len(LABELS), 4, 3, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    loss = c.reward_loss(BATCH.words, reward.to(device))
    assert_same_loss(c, loss, twin, -slow_expected_reward(twin, SENTENCES, reward))


# ---------------------------------------------------------------- Mutual learning

LABELLED = [Review((1, 1, 4), [(2, 0)], [[7, 4, 10]])]  # one sentence, so that any draw from it is known
POOL = [review._replace(labels=[(4, 3)] * len(review.labels)) for review in REVIEWS]
VALIDATION = REVIEWS[:2]


class Spy:
    """A trainer that notes what it is given, and leaves new random weights in each model."""

    def __init__(self, device, pool=None, **changes):
        self.hardware, self.before, self.after, self.objectives = Hardware(device), {}, {}, {}
        settings = config("asrg", **changes)
        self.models = Ensemble(VOCABULARY, settings).to(device, torch.float64)
        data = as_arrays(LABELLED), as_arrays(VALIDATION), as_arrays(POOL) if pool is None else pool
        self.findings = MutualLearning(self.models, *data, settings, self).run()

    def train(self, stage, model, objective, _config):
        self.before[stage], self.objectives[stage] = copy.deepcopy(model).cpu(), objective
        self.after[stage] = copy.deepcopy(randomise(model, len(self.before)).eval()).cpu()
        return []

    @torch.no_grad()
    def loss(self, stage):
        objective = self.objectives[stage]
        return objective.loss(np.arange(len(objective.lengths))[::-1].copy())


def slow_pseudo_labelled_loss(g, teacher, alpha, beta, repeats):
    reviews, weights = [], []
    for review in POOL:
        guesses = [slow_classify(teacher, sentence) for sentence in review.sentences]
        reviews.append(review._replace(labels=[(int(a.argmax()), int(y.argmax())) for a, y in guesses]))
        weights += [[a.max().item() ** alpha, y.max().item() ** beta] for a, y in guesses]
    reviews, weights = reviews + LABELLED * repeats, weights + [[1, 1]] * repeats
    tokens = sum(len(sentence) + 1 for review in reviews for sentence in review.sentences)
    return slow_weighted_loss(g, reviews, torch.tensor(weights)) / tokens


def test_steps_1_to_3_start_from_the_previous_weights(device):
    spy = Spy(device)
    assert list(spy.before)[2:] == ["G1", "C1", "G2"]
    for earlier, later in (("G0", "G1"), ("C0", "C1"), ("G1", "G2")):
        assert_close(spy.before[later].state_dict(), spy.after[earlier].state_dict())
    kept = zip(("G0", "G1", "G2", "C0", "C1"), spy.models.generators + spy.models.classifiers, strict=True)
    for stage, model in kept:
        assert_close(model.state_dict(), spy.after[stage].state_dict())
    decoding = config("asrg").decoding
    assert write(spy.models, REVIEWS, decoding) == write(spy.models.generators[2], REVIEWS, decoding)


def test_step_0_sees_the_labelled_reviews_alone(device):
    spy = Spy(device)
    assert_close(spy.loss("G0"), slow_losses(spy.after["G0"], LABELLED).sum() / 4)
    aspects, sentiments = slow_classify(spy.after["C0"], [7, 4, 10])
    assert_close(spy.loss("C0"), -(aspects[2] * sentiments[0]).log())


@pytest.mark.parametrize(("stage", "teacher"), [("G1", "C0"), ("G2", "C1")])
@pytest.mark.parametrize(
    ("confidence", "powers"), [(True, (0.3, 0.5)), (False, (0, 0))], ids=["asrg", "nocf"]
)
def test_eq_6_and_7_labels_and_confidences_come_from_the_teacher(device, stage, teacher, confidence, powers):
    spy = Spy(device, confidence=confidence, labelled_repeats=2)
    assert_close(spy.loss(stage), slow_pseudo_labelled_loss(spy.after[stage], spy.after[teacher], *powers, 2))


def test_step_2_is_rewarded_by_g1_and_keeps_the_labelled_loss(device):
    spy = Spy(device, reward_weight=3.0, reward_reviews=2)
    sentences = SENTENCES[:3]
    lengths = torch.tensor([len(sentence) + 1 for sentence in sentences])
    reward = (slow_log_likelihoods(spy.after["G1"], POOL[:2]) / lengths[:, None, None]).exp()
    reward[reward < 0.05] = 0
    assert 0 < reward.count_nonzero() < reward.numel()
    aspects, sentiments = slow_classify(spy.after["C1"], [7, 4, 10])
    labelled = -(aspects[2] * sentiments[0]).log()
    assert_close(spy.loss("C1"), labelled - 3 * slow_expected_reward(spy.after["C1"], sentences, reward))
    passing = sum(bool(table.any()) for table in reward) / 3
    assert spy.findings["share_passing_reward_threshold"] == pytest.approx(passing)


def test_generators_stop_on_perplexity_and_classifiers_on_errors(device):
    spy = Spy(device)
    with torch.no_grad():
        log_perplexity = slow_losses(spy.after["G1"], VALIDATION)[:, 0].sum() / 14
        assert spy.objectives["G1"].validate() == pytest.approx(float(log_perplexity))
    guesses = [[int(p.argmax()) for p in slow_classify(spy.after["C1"], s)] for s in SENTENCES[:3]]
    assert spy.objectives["C1"].validate() == pytest.approx((np.array(guesses) != LABELS[:3]).mean())


def test_an_empty_pool_is_refused():
    with pytest.raises(UserError, match="pool is empty"):
        Spy("cpu", pool=BATCH[np.arange(0)])


# ---------------------------------------------------------------- The paper's sizes


def test_the_full_preset_has_the_papers_values():
    full, ablated = (SYSTEMS.configure(name, Settings.load(preset="full")) for name in ("asrg", "asrg-nocf"))
    assert (full.word_size, full.attribute_size, full.hidden_size, full.min_word_count) == (512, 256, 512, 10)
    assert (full.confidence, full.alpha, full.beta, full.reward_threshold) == (True, 0.3, 0.5, 0.05)
    assert (full.dropout, full.classifier_dropout, full.training.epochs) == (0.25, 0.25, 20)
    assert full.training.batch_size == full.classifier_training.batch_size == 256
    assert ablated == full.model_copy(update={"confidence": False})


@pytest.mark.parametrize("kind", [Generator, Classifier])
def test_a_network_of_the_papers_size_takes_a_step(tmp_path, device, kind):
    full = SYSTEMS.configure("asrg", Settings.load(preset="full"))
    words, users, items, aspects = (list(map(str, range(n))) for n in (22_612, 40_014, 34_915, 6))
    vocabulary = Vocabulary([*SPECIAL_WORDS, *words], users, items, aspects)
    draw = np.random.default_rng(0).integers
    reviews = as_arrays(
        [
            Review(draw(1, (40_015, 34_916, 6)), draw(0, (6, 3), (count, 2)), draw(3, 22_615, (count, 1)))
            for count in [2] * 4 + [1] * 252
        ]
    )
    trainer, once = Trainer(Hardware(device), 0, tmp_path), full.training.model_copy(update={"epochs": 1})
    model = trainer.build("model", partial(kind, vocabulary, full))
    settings = full.model_copy(update={"classifier_training": once})
    before = {name: weight.flatten()[:2048].clone() for name, weight in model.gru.named_parameters()}
    if kind is Generator:
        learning = MutualLearning(None, reviews, reviews[np.arange(6)], reviews, settings, trainer)
        learning.train_generator("G0", model, reviews, torch.ones(260, 2), once)
        assert [len(table.weight) for table in model.attributes.tables] == [40_015, 34_916, 6]
        assert learning.curves["G0"][0]["validation"] < math.log(22_615) + 1
    else:
        labelled = reviews[np.arange(252)]  # 256 sentences
        learning = MutualLearning(None, labelled, reviews[np.arange(6)], reviews, settings, trainer)
        learning.train_classifier(model)
    assert [check["step"] for curve in learning.curves.values() for check in curve] == [1]
    assert model.words.weight.shape == (22_615, 512)
    for name, weight in model.gru.named_parameters():
        assert not torch.equal(weight.flatten()[:2048], before[name])
