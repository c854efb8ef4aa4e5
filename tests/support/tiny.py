"""Tiny networks with random weights, reviews as plain lists, and the parts of slow obvious models."""

import math
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from bench import SENTIMENTS, Example, Plan, Step, TrainingData
from bench.hardware import Hardware
from bench.systems.asrg import ASRG
from bench.systems.asrg.classifier import Classifier
from bench.systems.asrg.generator import Generator
from bench.systems.attr2seq import Attr2Seq
from bench.systems.attr2seq.model import AttentionNetwork
from bench.systems.c2f import C2F
from bench.systems.c2f.model import CoarseToFine
from bench.systems.c2f.sketches import Sketcher
from bench.systems.gc2s import GC2S
from bench.systems.gc2s.model import GatedContextNetwork
from bench.systems.hrgm import HRGM
from bench.systems.hrgm.model import HierarchicalNetwork
from bench.systems.recurrent.reviews import Reviews, Sequences
from bench.systems.recurrent.vocabulary import END, SPECIAL_WORDS, START, UNKNOWN, Vocabulary

SYSTEMS = {"asrg": ASRG, "gc2s": GC2S, "attr2seq": Attr2Seq, "c2f": C2F, "hrgm": HRGM}

WORDS = [*SPECIAL_WORDS, "the", "was", "soup", "waiter", "room", "cold", "rude", "warm", "smiled", "very"]
TAGS = ["NN", "NN", "NN", "DT", "VBD", "NN", "NN", "NN", "JJ", "JJ", "JJ", "VBD", "RB"]
VOCABULARY = Vocabulary(WORDS, ["ann", "bob"], ["bar", "cafe", "inn"], ["food", "service", "room", "price"])


class Review(NamedTuple):
    attributes: tuple  # user, item and rating
    labels: list  # (aspect, sentiment) for each sentence
    sentences: list  # word ids, without END


REVIEWS = [
    Review((1, 2, 5), [(0, 2), (1, 0)], [[3, 5, 4, 8], [6, 11]]),
    Review((0, 3, 1), [(2, 1)], [[3, 7, 4, 12, 10]]),
    Review((2, 0, 3), [(3, 0), (0, 2), (1, 2)], [[10], [3, 5, 4, 12, UNKNOWN], [6, 4, 12, 9]]),
    Review((2, 1, 0), [(1, 1), (2, 0)], [[9, 6, 11], [7]]),
]
SEEDS = [11, 12, 13, 14]


def ended(sentences):
    return Sequences.of([[*sentence, END] for sentence in sentences])


def as_arrays(reviews):
    counts = np.array([len(review.sentences) for review in reviews])
    return Reviews(
        np.array([review.attributes for review in reviews]),
        counts,
        np.cumsum(counts) - counts,
        np.array([label for review in reviews for label in review.labels]),
        ended(sentence for review in reviews for sentence in review.sentences),
    )


def as_plans(reviews):
    return as_arrays([review._replace(sentences=[[]] * len(review.labels)) for review in reviews])


def as_lists(sequences):
    return [
        sequences.values[a : a + n].tolist() for a, n in zip(sequences.starts, sequences.lengths, strict=True)
    ]


# Keeps "the", "soup", "waiter" and "cold", and merges "the soup was", "was very" and "the soup".
SKETCHER = Sketcher.learn(
    ended([[3, 5, 4], [3, 5, 4], [4, 12], [4, 12], [4, 12], [4, 12], [3, 5]]),
    TAGS,
    np.array([[5, 10, 7], [6, 9, 11], [8, 7, 12], [5, 6, 9]]),
    kept_words=1,
    kept_ngrams=2,
)


def config(name, *, decoding=(), **changes):
    """Every value is given here, so that tuning bench.toml changes no test."""
    training = {"epochs": 1, "batch_size": 8, "learning_rate": 0.01}
    decoding = {"max_tokens": 6, **dict(decoding)}
    shared = {"min_word_count": 1, "max_words": 50, "word_size": 6, "attribute_size": 5, "hidden_size": 8}
    shared |= {"dropout": 0.0, "mlp_rate_scale": 0.5, "training": training, "decoding": decoding}
    own = {"layers": 2}
    if name == "hrgm":
        own = {"labelled_training": training, "label_rate_scale": 2.0}
    elif name == "asrg":
        own = dict.fromkeys(("labelled_training", "classifier_training", "reward_training"), training)
        own |= {"first_log_variance": -2.0, "confidence": True, "alpha": 0.3, "beta": 0.5}
        own |= {"reward": "geometric-mean", "reward_threshold": 0.05, "reward_weight": 1.0}
        own |= {"reward_reviews": 100, "labelled_repeats": 1, "classifier_dropout": 0.0}
        own["classifier_word_vectors"] = 0.0
        own["decoding"] = {"noise": 1.0, **decoding}
    elif name == "c2f":
        own |= {"topics": 4, "gibbs_sweeps": 3, "topic_words": 3, "kept_words": 1, "kept_ngrams": 1}
        own |= {"sketch_encoder_size": 3, "topic_training": training}
        topics = {**decoding, "max_tokens": 3, "no_repeat_ngram": 1}
        own["decoding"] = {**decoding, "topics": topics, "sketch": decoding, "slot_penalty": 0.0}
    return SYSTEMS[name].config_class().parse(shared | own | changes, name)


def randomise(model, seed=0, spread=0.6):
    """Large weights, so that every input tells on the output."""
    random = torch.Generator().manual_seed(seed)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.copy_(spread * torch.randn(parameter.shape, generator=random))
    return model


def network(name, device="cpu", dtype=torch.float64, spread=0.6):
    """The same weights at every call, in eval mode but for torch's RNNs: cuDNN's backward needs that."""
    if name == "c2f":
        model = CoarseToFine(VOCABULARY, config(name), SKETCHER)
    elif name == "classifier":
        model = Classifier(VOCABULARY, config("asrg"))
    else:
        classes = {"gc2s": GatedContextNetwork, "attr2seq": AttentionNetwork, "hrgm": HierarchicalNetwork}
        model = classes.get(name, Generator)(VOCABULARY, config(name))
    model = randomise(model, spread=spread).to(device, dtype).eval()
    if name == "c2f":  # so that it writes several sentences, with slots in them
        model.topics.output.bias.data[END] -= 3
        model.sketches.output.bias.data[-len(set(TAGS)) :] += 1.5
    for module in model.modules():
        if isinstance(module, nn.RNNBase):
            module.train()
    return model


def loss(name, model):
    """Every training loss of a network, on all the reviews."""
    batch, device = as_arrays(REVIEWS), next(model.parameters()).device
    if name == "asrg":
        return model.loss(batch, torch.linspace(0.2, 1, 16, device=device).view(8, 2))
    if name == "classifier":
        reward = torch.linspace(0, 1, 96, device=device).view(8, 4, 3)
        return model.labelled_loss(batch.words, batch.labels) + model.reward_loss(batch.words, reward)
    if name == "c2f":
        return sum(stage.loss(batch) for stage in (model.topics, model.sketches, model.words))
    return model.loss(batch)


def write(model, reviews, decoding, seeds=SEEDS):
    with Hardware(model.device.type).exact():
        return model.write(as_plans(reviews), decoding, seeds)


def outputs_of(layer):
    """A list that gets the first row of each of the layer's outputs from now on."""
    seen = []
    layer.register_forward_hook(lambda _layer, _inputs, output: seen.append(output[0].clone()))
    return seen


def system(name, device="cpu", **changes):
    made = SYSTEMS[name](name, config(name, **changes), SimpleNamespace(hardware=Hardware(device)))
    made.task, made.seed = "review", 0
    return made


def training_data(shift=0):
    """REVIEWS as text. `shift` gives every sentence other labels."""
    labelled, pool = [], []
    for index, ((user, item, rating), labels, sentences) in enumerate(REVIEWS):
        steps = tuple(
            Step(VOCABULARY.aspects[(a + shift) % 4], SENTIMENTS[(y + shift) % 3]) for a, y in labels
        )
        about = [None, *VOCABULARY.users][user], [None, *VOCABULARY.items][item], rating or None
        texts = tuple(" ".join(WORDS[word] for word in sentence if word) for sentence in sentences)
        labelled.append(Example(Plan(f"labelled-{index}", steps, *about), texts))
        pool.append(Example(Plan(f"pool-{index}", (), *about), texts[::-1]))
    return TrainingData(labelled, labelled[:2], pool, tuple(VOCABULARY.aspects))


# ---------------------------------------------------------------- Parts of the slow models


class Cells:
    """One sequence through torch's own GRUCell or LSTMCell, on the weights of a `Recurrent`."""

    def __init__(self, recurrent, first_states):
        self.cells, self.states = [], []
        for layer, hidden in zip(recurrent.layers, first_states, strict=True):
            is_lstm = isinstance(layer, nn.LSTM)
            cell = (nn.LSTMCell if is_lstm else nn.GRUCell)(layer.input_size, layer.hidden_size)
            for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh"):
                setattr(cell, name, getattr(layer, f"{name}_l0"))
            self.cells.append(cell)
            self.states.append((hidden, torch.zeros_like(hidden)) if is_lstm else hidden)

    def __call__(self, *inputs):
        value = torch.cat(inputs)
        for depth, cell in enumerate(self.cells):
            state = self.states[depth] = cell(value, self.states[depth])
            value = state[0] if isinstance(state, tuple) else state
        return value


def mlp(layer, *inputs):
    """tanh(W [inputs] + b)."""
    return torch.tanh(layer.weight @ torch.cat(inputs) + layer.bias)


def attribute_vectors(model, attributes):
    return [table.weight[row] for table, row in zip(model.attributes.tables, attributes, strict=True)]


def attend(layer, state, vectors):
    """Dong et al.'s attention: u_t and c_t."""
    w = torch.cat([layer.from_state.weight[0], layer.from_attribute.weight[0]])
    scores = torch.cat([torch.tanh(w @ torch.cat([state, g]) + layer.from_state.bias) for g in vectors])
    context = sum(s * g for s, g in zip(scores.softmax(0), vectors, strict=True))
    return mlp(layer.mix, state, context), context


def nll(predictions):
    """Of (logits, target) pairs."""
    return -sum(logits.log_softmax(0)[target] for logits, target in predictions)


def assert_greedy(predictions, end, limit, banned=(UNKNOWN, START)):
    """Each target is the likeliest allowed one, in a sequence that is not empty and is cut at `limit`."""
    for position, (logits, target) in enumerate(predictions[:limit]):
        allowed = logits.detach().clone()
        allowed[[*banned, *([] if position else [end])]] = -math.inf
        assert allowed.argmax() == target


def gradients(model, loss):
    model.zero_grad()
    loss.backward()
    return {
        name: (torch.zeros_like(weight) if weight.grad is None else weight.grad).cpu()
        for name, weight in model.named_parameters()
    }


def assert_close(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=1e-6, atol=1e-6, check_device=False, check_dtype=False)


def assert_same_loss(model, loss, twin, slow_loss):
    """The value, and the gradient of every weight."""
    assert_close(loss, slow_loss)
    assert_close(gradients(model, loss), gradients(twin, slow_loss))
