"""Twitter-LDA (Zhao et al., 2011): one topic for each sentence, and a background for any of its words."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bench.systems.recurrent.reviews import Sequences
from bench.training.batching import Indices

Probabilities = NDArray[np.float64]

_WORD_PRIOR = 0.01
_TOPIC_PRIOR = 0.5
_SWITCH_PRIOR = 20.0


@dataclass(frozen=True)
class TopicModel:
    topical: Probabilities
    """[words, topics]: the chance that a word comes from the sentence's topic and is this one."""
    background: Probabilities
    """[words]: the chance that it comes from the background and is this one."""
    shares: Probabilities
    """[topics]: how common each is."""

    def log_likelihoods(self, sentences: Sequences) -> Probabilities:
        """[sentences, topics], with each word's switch summed out. A sentence may be empty."""
        owners = np.repeat(np.arange(len(sentences)), sentences.lengths)
        by_topic = np.log(self.topical + self.background[:, None]).T
        return np.stack(
            [np.bincount(owners, table[sentences.values], len(sentences)) for table in by_topic], 1
        )

    def likeliest(self, sentences: Sequences) -> Indices:
        topics: Indices = (self.log_likelihoods(sentences) + np.log(self.shares)).argmax(1)
        return topics

    def top_words(self, count: int) -> Indices:
        """[topics, count]."""
        return np.argsort(-self.topical.T, axis=1, kind="stable")[:, :count]


def fit_topics(
    sentences: Sequences, authors: Indices, vocabulary_size: int, topics: int, sweeps: int, seed: int
) -> TopicModel:
    """Blocked Gibbs sampling: distributions given assignments, then all assignments at once given those."""
    random, words = np.random.default_rng(seed), sentences.values
    topic, is_topical = random.integers(topics, size=len(sentences)), random.random(len(words)) < 0.5
    for sweep in range(sweeps + 1):
        topic_of_word = np.repeat(topic, sentences.lengths)
        source = np.where(is_topical, topic_of_word, topics)  # the background is the last column
        counts = _count(words, source, vocabulary_size, topics + 1) + _WORD_PRIOR
        switches = np.array([is_topical.sum(), (~is_topical).sum()]) + _SWITCH_PRIOR
        if sweep < sweeps:  # the last pass takes the posterior mean instead of a draw
            counts, switches = random.gamma(counts) + 1e-30, random.gamma(switches)
        distributions, (topical, background) = counts / counts.sum(0), switches / switches.sum()
        shares = (np.bincount(topic, minlength=topics) + _TOPIC_PRIOR) / (len(topic) + topics * _TOPIC_PRIOR)
        model = TopicModel(topical * distributions[:, :-1], background * distributions[:, -1], shares)

        tastes = random.gamma(_count(authors, topic, authors.max() + 1, topics) + _TOPIC_PRIOR) + 1e-30
        scores = model.log_likelihoods(sentences) + np.log(tastes)[authors]
        topic = (scores + random.gumbel(size=scores.shape)).argmax(1)
        chance = model.topical / (model.topical + model.background[:, None])
        is_topical = random.random(len(words)) < chance[words, np.repeat(topic, sentences.lengths)]
    return model


def _count(rows: Indices, columns: Indices, height: int, width: int) -> Indices:
    return np.bincount(rows * width + columns, minlength=height * width).reshape(height, width)
