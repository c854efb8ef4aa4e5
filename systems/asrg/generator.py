"""The review generator, Eq. 1 to 8 and 13.

Shapes: R reviews, S sentences, T tokens, H hidden units, A aspects, Y sentiments.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, embedding_bag

from bench import SENTIMENTS
from bench.decoding import Decoder, State
from bench.systems.asrg.config import ASRGConfig, ASRGDecoding
from bench.systems.recurrent.cells import Recurrent
from bench.systems.recurrent.layers import Attributes, Perceptron, embedding
from bench.systems.recurrent.network import ReviewNetwork, Written, sentence_by_sentence
from bench.systems.recurrent.packing import Packing, upload
from bench.systems.recurrent.reviews import Reviews, Sequences, spans, starts_of
from bench.systems.recurrent.vocabulary import END, NEVER_WRITTEN, START, Vocabulary
from bench.training.config import Decoding
from bench.training.dropout import Dropout
from bench.training.word_loss import word_log_probabilities, word_loss


class Generator(ReviewNetwork):
    def __init__(self, vocabulary: Vocabulary, config: ASRGConfig) -> None:
        super().__init__()
        self.size = size = config.hidden_size
        self.label_counts = (len(vocabulary.aspects), len(SENTIMENTS))
        pairs = len(vocabulary.aspects) * len(SENTIMENTS)
        self.words = embedding(len(vocabulary.words), config.word_size)
        self.attributes = Attributes(vocabulary.attribute_counts, config.attribute_size)
        self.convolution = nn.Linear(3 * config.word_size, size)  # kernel 3, applied to windows of words
        self.context_mlp = Perceptron(2 * size, size)
        self.outline_mlp = Perceptron(3 * config.attribute_size + size, size)
        self.mean = nn.Embedding(pairs, size)
        self.log_variance = nn.Embedding(pairs, size)
        nn.init.constant_(self.log_variance.weight, config.first_log_variance)
        self.first_state_mlp = Perceptron(2 * size, size)
        self.gru = Recurrent("gru", config.word_size, size)
        self.output = nn.Linear(size, len(vocabulary.words))
        self.aspect_head = nn.Linear(size, len(vocabulary.aspects), bias=False)
        self.sentiment_head = nn.Linear(size, len(SENTIMENTS), bias=False)
        self.dropout = Dropout(config.dropout)

    def outline(self, attributes: Tensor, context: Tensor) -> Tensor:
        """Eq. 1: o_i [S, H], from ids [S, 3] and c_i [S, H]."""
        outline: Tensor = self.outline_mlp(torch.cat([self.attributes(attributes).flatten(1), context], 1))
        return outline

    def convolve(self, sentences: Sequences) -> Tensor:
        """Eq. 2: x_i [S, H], the maximum over each sentence's words. START and END fill the edge windows."""
        lengths = sentences.lengths - 1
        centres = spans(sentences.starts, lengths)
        windows = sentences.values[centres[:, None] + (-1, 0, 1)]
        windows[windows[:, 0] == END, 0] = START
        features = self.convolution(self.words(upload(windows, self.device)).flatten(1))
        every, offsets = (
            torch.arange(len(features), device=self.device),
            upload(starts_of(lengths), self.device),
        )
        return embedding_bag(every, features.to(self.output.weight.dtype), offsets, mode="max")

    def next_context(self, context: Tensor, sentence: Tensor) -> Tensor:
        """Eq. 2: c_i from c_{i-1} and x_{i-1}."""
        following: Tensor = self.context_mlp(torch.cat([context, sentence], 1))
        return following.to(context.dtype)

    def contexts(self, reviews: Reviews) -> Tensor:
        """c_i [S, H] for every sentence, from the true sentences before it. c_1 is zero."""
        packing = Packing(reviews.counts, self.device)
        contexts = [self.output.weight.new_zeros(len(reviews), self.size)]
        if len(packing.sizes) > 1:
            # The rows before the second and later sentences: a review's last sentence is nobody's context.
            earlier = self.convolve(reviews.words[packing.host_source[len(reviews) :] - 1])
            for sentences in earlier.split(packing.sizes[1:]):
                contexts.append(self.next_context(contexts[-1][: len(sentences)], sentences))
        return packing.take(torch.cat(contexts))

    def label_vector(self, labels: Tensor, noise: Tensor | None) -> Tensor:
        """z_i [S, H] from N(mu, diag(sigma^2)) of each label pair [S, 2]; the mean when there is no noise."""
        pairs = labels[:, 0] * len(SENTIMENTS) + labels[:, 1]
        mean: Tensor = self.mean(pairs)
        return mean if noise is None else mean + (self.log_variance(pairs) / 2).exp() * noise

    def first_state(self, outline: Tensor, z: Tensor) -> Tensor:
        """Eq. 3: h_0."""
        return self.gru.start(self.first_state_mlp(torch.cat([outline, z], 1)))

    def loss(self, reviews: Reviews, weights: Tensor) -> Tensor:
        """Eq. 5 to 8. `weights` [S, 2] are each label's confidence to the power alpha or beta, or 1."""
        states, packing, labels = self._read(reviews)
        word_weights = packing.spread(weights.prod(1))
        words = word_loss(self.dropout(states), self.output, packing.pack(reviews.words.values), word_weights)
        pooled = packing.mean(states)  # Eq. 4
        aspects = cross_entropy(self.aspect_head(pooled), labels[:, 0], reduction="none")
        sentiments = cross_entropy(self.sentiment_head(pooled), labels[:, 1], reduction="none")
        return words + (aspects * weights[:, 0]).sum() + (sentiments * weights[:, 1]).sum()

    def text_loss(self, reviews: Reviews) -> Tensor:
        """The words' part of Eq. 5 alone: what perplexity is made from."""
        states, packing, _ = self._read(reviews)
        return word_loss(states, self.output, packing.pack(reviews.words.values))

    @torch.no_grad()
    def log_likelihoods(self, reviews: Reviews) -> Tensor:
        """The log of Eq. 13 for every sentence under every label pair, [S, A, Y], with z at its mean."""
        outlines, inputs, packing = self._inputs(reviews)
        targets, totals = packing.pack(reviews.words.values), []
        for z in self.mean.weight:
            states = self.gru(inputs, packing, self.first_state(outlines, z.expand_as(outlines)))
            totals.append(packing.sum(word_log_probabilities(states, self.output, targets)))
        return torch.stack(totals, 1).view(-1, *self.label_counts)

    def write(self, plans: Reviews, decoding: Decoding, seeds: Sequence[int]) -> Written:
        assert isinstance(decoding, ASRGDecoding)
        decode = Decoder(self._step, START, END, decoding, NEVER_WRITTEN)
        written: Written = [[] for _ in seeds]
        context = self.output.weight.new_zeros(len(plans), self.size)
        for place, active, own_seeds in sentence_by_sentence(plans.counts, seeds):
            rows, labels = (
                upload(active, self.device),
                upload(plans.labels[plans.starts[active] + place], self.device),
            )
            noise = np.stack(
                [
                    np.random.default_rng([seed, 1]).standard_normal(self.size, np.float32)
                    for seed in own_seeds
                ]
            )
            z = self.label_vector(labels, decoding.noise * upload(noise, self.device))
            outline = self.outline(upload(plans.attributes[active], self.device), context[rows])
            sentences = decode((self.first_state(outline, z),), own_seeds)
            for review, sentence in zip(active, sentences, strict=True):
                written[review].append(sentence)
            encoded = self.convolve(Sequences.of([[*sentence, END] for sentence in sentences]))
            context[rows] = self.next_context(context[rows], encoded)
        return written

    def _inputs(self, reviews: Reviews) -> tuple[Tensor, Tensor, Packing]:
        packing = Packing(reviews.words.lengths, self.device)
        outlines = self.outline(
            upload(reviews.attributes[reviews.owners], self.device), self.contexts(reviews)
        )
        return self.dropout(outlines), self.dropout(self.words(packing.previous(reviews.words))), packing

    def _read(self, reviews: Reviews) -> tuple[Tensor, Packing, Tensor]:
        """Eq. 3 on the true words: the packed states h_{i,t} [T, H]."""
        outlines, inputs, packing = self._inputs(reviews)
        labels = upload(reviews.labels, self.device)
        noise = torch.randn(outlines.shape, device=self.device) if self.training else None
        return (
            self.gru(inputs, packing, self.first_state(outlines, self.label_vector(labels, noise))),
            packing,
            labels,
        )

    def _step(self, words: Tensor, state: State) -> tuple[Tensor, State]:
        top, memory = self.gru.step(self.words(words), state[0])
        return self.output(top), (memory,)
