"""The labeller's model: two ridge heads on frozen sentence vectors, taught by their own guesses."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot, pad

from bench import Example
from bench.encoder import SentenceEncoder
from bench.pretrained import Backbone
from bench.text import tokenise

if TYPE_CHECKING:
    from bench.datasets.reviews.labeller import LabellerConfig

# Ridge scores are about 0 to 1; the sharpness turns them into logits.
_FIRST_PENALTY, _FIRST_SHARPNESS = 3e-3, 15.0
_PENALTY, _SHARPNESS = 1e-3, 10.0
_EXAMPLES_WEIGHT = 0.2  # of all the examples together, against 1 for the corpus
_BAG_WORDS, _BAG_MIN_COUNT, _BAG_SMOOTHING = 2000, 3, 5.0


class LabellerModel:
    def __init__(self, backbones: Sequence[Backbone], device: str) -> None:
        torch.manual_seed(0)  # for the scratch encoder
        self.encoders = [SentenceEncoder(backbone).to(device).eval() for backbone in backbones]
        self.learnt: dict[str, Tensor] = {}

    def learn(
        self, examples: Sequence[tuple[str, int, int]], reviews: Sequence[Example], config: "LabellerConfig"
    ) -> None:
        texts, aspects, sentiments = zip(*examples, strict=True)
        sentences = [sentence for review in reviews for sentence in review.sentences]
        vectors = self._embed([*texts, *sentences])
        self.learnt = {f"centre{index}": part[len(texts) :].mean(0) for index, part in enumerate(vectors)}
        seeds, corpus = self._features(vectors).split([len(texts), len(sentences)])
        bag = _bag_of_words(sentences)

        # Self-training alone drifts. Each head also hears a second view: the words, or the review's rating.
        def naive_bayes(guesses: Tensor) -> Tensor:
            counts = bag.T @ guesses + _BAG_SMOOTHING * guesses.mean(0)
            return config.word_weight * bag @ (counts / counts.sum(0)).log()

        stars = torch.tensor(
            [(review.plan.rating or 3) - 3.0 for review in reviews for _ in review.sentences]
        )
        leaning = config.rating_weight * torch.outer(stars, torch.tensor([1.0, 0.0, -1.0]))
        self.learnt["aspect"] = _self_train(seeds, aspects, corpus, naive_bayes, config.rounds)
        self.learnt["sentiment"] = _self_train(seeds, sentiments, corpus, lambda _: leaning, config.rounds)

    def predict(self, sentences: Sequence[str]) -> list[list[int]]:
        features = self._features(self._embed(sentences))
        return torch.stack(
            [(features @ self.learnt[head]).argmax(1) for head in ("aspect", "sentiment")], 1
        ).tolist()

    def _embed(self, sentences: Sequence[str]) -> list[Tensor]:
        return [encoder.embed(encoder.tokenise(sentences)).cpu() for encoder in self.encoders]

    def _features(self, vectors: Sequence[Tensor]) -> Tensor:
        """Each encoder counts alike; the last column is the bias."""
        centred = [normalize(part - self.learnt[f"centre{index}"]) for index, part in enumerate(vectors)]
        return pad(normalize(torch.cat(centred, 1)), (0, 1), value=1.0)


def _self_train(
    seeds: Tensor,
    classes: Sequence[int],
    corpus: Tensor,
    second_view: Callable[[Tensor], Tensor],
    rounds: int,
) -> Tensor:
    labels = one_hot(torch.tensor(classes)).float()
    seed_weights = normalize(_balance(labels), p=1, dim=0)
    head = _ridge(seeds, labels, seed_weights, _FIRST_PENALTY)
    logits = _FIRST_SHARPNESS * corpus @ head
    guesses = logits.softmax(1)
    for _ in range(rounds):
        guesses = (logits + second_view(guesses)).softmax(1)
        trust = normalize(_balance(guesses).sqrt() * guesses.amax(1) ** 2, p=1, dim=0)
        weights = torch.cat([_EXAMPLES_WEIGHT * seed_weights, trust])
        head = _ridge(torch.cat([seeds, corpus]), torch.cat([labels, guesses]), weights, _PENALTY)
        logits = _SHARPNESS * corpus @ head
    return head


def _ridge(features: Tensor, targets: Tensor, weights: Tensor, penalty: float) -> Tensor:
    weighted = features.T * (weights / weights.sum())
    head: Tensor = torch.linalg.solve(
        weighted @ features + penalty * torch.eye(features.shape[1]), weighted @ targets
    )
    return head


def _balance(labels: Tensor) -> Tensor:
    """A weight for each row that gives every class the same total."""
    return (labels / labels.sum(0).clamp(min=1e-6)).sum(1)


def _bag_of_words(sentences: Sequence[str]) -> Tensor:
    words = [dict.fromkeys(word for word in tokenise(sentence) if word not in ".,") for sentence in sentences]
    counts = Counter(word for own in words for word in own).most_common(_BAG_WORDS)
    columns = {word: column for column, (word, count) in enumerate(counts) if count >= _BAG_MIN_COUNT}
    bag = torch.zeros(len(sentences), len(columns))
    for row, own in zip(bag, words, strict=True):
        row[[columns[word] for word in own if word in columns]] = 1
    return bag
