"""C2F's three networks, which share no weights: topics, then a sketch for each, then its words.

Each takes `Reviews` whose first label is the sentence's topic and whose words are units (see `Sketcher`).
"""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from bench.decoding import Decoder, State
from bench.systems.c2f.config import C2FConfig, C2FDecoding
from bench.systems.c2f.sketch_encoder import SketchEncoder
from bench.systems.c2f.sketches import SLOT, Sketcher
from bench.systems.recurrent.cells import Recurrent
from bench.systems.recurrent.layers import AttributeAttention, Attributes, Perceptron, embedding
from bench.systems.recurrent.network import Network, ReviewNetwork, Written, sentence_by_sentence
from bench.systems.recurrent.packing import Packing, upload
from bench.systems.recurrent.reviews import Reviews, Sequences
from bench.systems.recurrent.vocabulary import END, NEVER_WRITTEN, SPECIAL_WORDS, START, Vocabulary
from bench.training.batching import Indices
from bench.training.config import Decoding
from bench.training.dropout import Dropout
from bench.training.word_loss import word_loss

_FIRST_TOPIC = len(SPECIAL_WORDS)


class Stage(Network):
    """An attribute encoder, a GRU that it starts, and attention from the GRU back to the attributes."""

    def __init__(self, vocabulary: Vocabulary, config: C2FConfig, input_size: int) -> None:
        super().__init__()
        self.attributes = Attributes(vocabulary.attribute_counts, config.attribute_size)
        self.encoder = Perceptron(3 * config.attribute_size, config.layers * config.hidden_size)
        self.gru = Recurrent("gru", input_size, config.hidden_size, config.layers, config.dropout)
        self.attention = AttributeAttention(config.hidden_size, config.attribute_size)
        self.dropout = Dropout(config.dropout)

    def begin(self, reviews: Reviews) -> State:
        """The GRU's first state, and the attribute vectors."""
        attributes = self.attributes(upload(reviews.attributes, self.device))
        return self.gru.start(self.encoder(attributes.flatten(1))), attributes


class TopicNetwork(Stage):
    def __init__(self, vocabulary: Vocabulary, config: C2FConfig) -> None:
        super().__init__(vocabulary, config, config.word_size)
        self.topics = embedding(_FIRST_TOPIC + config.topics, config.word_size)
        self.output = nn.Linear(config.hidden_size, _FIRST_TOPIC + config.topics)

    def loss(self, reviews: Reviews) -> Tensor:
        ended = np.insert(reviews.labels[:, 0] + _FIRST_TOPIC, np.cumsum(reviews.counts), END)
        topics = Sequences(ended, reviews.counts + 1)
        packing, (memory, attributes) = Packing(topics.lengths, self.device), self.begin(reviews)
        states = self.gru(self.dropout(self.topics(packing.previous(topics))), packing, memory)
        attended = self.attention(states, attributes, packing)[0]
        return word_loss(self.dropout(attended), self.output, packing.pack(topics.values))

    def write(self, plans: Reviews, decoding: Decoding, seeds: Sequence[int]) -> Sequences:
        topics = Sequences.of(
            Decoder(self._step, START, END, decoding, NEVER_WRITTEN)(self.begin(plans), seeds)
        )
        return Sequences(topics.values - _FIRST_TOPIC, topics.lengths)

    def _step(self, topics: Tensor, state: State) -> tuple[Tensor, State]:
        top, memory = self.gru.step(self.topics(topics), state[0])
        return self.output(self.attention(top, state[1])[0]), (memory, state[1])


class SketchNetwork(Stage):
    def __init__(self, vocabulary: Vocabulary, config: C2FConfig, sketcher: Sketcher) -> None:
        super().__init__(vocabulary, config, config.word_size)
        self.sketcher = sketcher
        self.tokens = embedding(len(sketcher.fixed_units), config.word_size)
        self.topics = nn.Embedding(config.topics, config.word_size)
        nn.init.normal_(self.topics.weight, mean=1.0, std=0.1)  # it multiplies the input, so it starts near 1
        self.output = nn.Linear(config.hidden_size + config.word_size, len(sketcher.fixed_units))

    def loss(self, reviews: Reviews) -> Tensor:
        # One sequence for each review, since the state carries over between sentences.
        sketches, packing = self.sketcher.sketch(reviews.words), Packing(reviews.lengths, self.device)
        memory, attributes = self.begin(reviews)
        topics = self.topics(packing.pack(np.repeat(reviews.labels[:, 0], sketches.lengths)))
        states = self.gru(
            self.dropout(self.tokens(packing.pack(_previous(sketches))) * topics), packing, memory
        )
        features = torch.cat([self.attention(states, attributes, packing)[0], topics], 1)
        return word_loss(self.dropout(features), self.output, packing.pack(sketches.values))

    def write(
        self, start: State, topic_ids: Tensor, decoding: C2FDecoding, seeds: Sequence[int]
    ) -> tuple[Sequences, Tensor]:
        """One sentence's sketch for each row, ending with END, and the GRU's state after it."""
        topics = self.topics(topic_ids)
        is_slot = upload(np.array(self.sketcher.fixed_units) == SLOT, self.device)
        step = partial(self._step, decoding.slot_penalty * is_slot)
        written = Decoder(step, START, END, decoding.sketch, NEVER_WRITTEN)((*start, topics), seeds)
        sketches = Sequences.of([[*sketch, END] for sketch in written])
        packing = Packing(sketches.lengths, self.device)
        inputs = self.tokens(packing.previous(sketches)) * packing.spread(topics)
        return sketches, self.gru.state_after(inputs, packing, start[0])

    def _step(self, penalties: Tensor, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        memory, attributes, topics = state
        top, memory = self.gru.step(self.tokens(tokens) * topics, memory)
        logits = self.output(torch.cat([self.attention(top, attributes)[0], topics], 1))
        return logits - penalties, (memory, attributes, topics)


class WordNetwork(Stage):
    topic_words: Tensor
    fixed_units: Tensor

    def __init__(self, vocabulary: Vocabulary, config: C2FConfig, sketcher: Sketcher) -> None:
        super().__init__(vocabulary, config, config.word_size + 2 * config.sketch_encoder_size)
        size, self.sketcher = config.hidden_size, sketcher
        self.units = embedding(len(sketcher.sketch_ids), config.word_size)
        self.topics = embedding(config.topics, config.word_size)
        self.sketch_encoder = SketchEncoder(len(sketcher.fixed_units), config)
        self.mix = Perceptron(size + config.word_size, size)
        self.output = nn.Linear(size, len(vocabulary.words))
        self.topic_bias = Perceptron(
            size + config.attribute_size + config.word_size, len(sketcher.topic_words[0])
        )
        self.register_buffer("topic_words", torch.tensor(sketcher.topic_words), persistent=False)
        self.register_buffer("fixed_units", torch.tensor(sketcher.fixed_units), persistent=False)

    def logits(self, states: Tensor, attributes: Tensor, tokens: Tensor, topics: Tensor) -> Tensor:
        """Over words, for slots of a sketch; a row of each argument for each slot."""
        attended, context = self.attention(states, attributes)
        logits: Tensor = self.output(
            self.dropout(self.mix(torch.cat([attended, self.sketch_encoder.tokens(tokens)], 1)))
        )
        bias = self.topic_bias(torch.cat([states, context, self.topics(topics)], 1))
        return logits.scatter_add(1, self.topic_words[topics], bias)

    def loss(self, reviews: Reviews) -> Tensor:
        """At the slots alone: the rest of a sentence is copied from its sketch."""
        units, packing = reviews.words, Packing(reviews.lengths, self.device)
        sketches, (memory, attributes) = self.sketcher.sketch(units), self.begin(reviews)
        states = self.gru(self._inputs(units, self.sketch_encoder(sketches), packing), packing, memory)
        slots = np.flatnonzero(np.array(self.sketcher.fixed_units)[sketches.values] == SLOT)
        sentences = np.repeat(np.arange(len(units)), units.lengths)[slots]
        per_slot = (
            reviews.owners[sentences],
            sketches.values[slots],
            reviews.labels[sentences, 0],
            units.values[slots],
        )
        owners, tokens, topics, targets = (upload(part, self.device) for part in per_slot)
        logits = self.logits(packing.take(states, slots), attributes.index_select(0, owners), tokens, topics)
        return cross_entropy(logits, targets, reduction="sum")

    def write(
        self, start: State, topics: Tensor, sketches: Sequences, decoding: Decoding, seeds: Sequence[int]
    ) -> tuple[list[list[int]], Tensor]:
        """Each sketch filled in, as units, and the GRU's state after it."""
        encoded, tokens = self.sketch_encoder(sketches), upload(sketches.values, self.device)

        def step(previous: Tensor, state: State) -> tuple[Tensor, State]:
            memory, attributes, own_topics, places = state
            top, memory = self.gru.step(torch.cat([self.units(previous), encoded[places]], 1), memory)
            words = self.logits(top, attributes, tokens[places], own_topics)
            free = nn.functional.pad(words, (0, len(self.sketcher.ngrams)), value=-math.inf)
            free[:, END] = -math.inf
            fixed = self.fixed_units[tokens[places]][:, None]
            copied = torch.full_like(free, -math.inf).scatter_(1, fixed.clamp(min=0), 0.0)
            following = (places + 1).clamp(max=len(tokens) - 1)
            return torch.where(fixed == SLOT, free, copied), (memory, attributes, own_topics, following)

        # The sketch decides the length, and may repeat itself.
        bound = decoding.model_copy(
            update={"min_tokens": 0, "max_tokens": int(sketches.lengths.max()), "no_repeat_ngram": 0}
        )
        written = Decoder(step, START, END, bound, NEVER_WRITTEN)(
            (*start, topics, upload(sketches.starts, self.device)), seeds
        )
        units, packing = (
            Sequences.of([[*sentence, END] for sentence in written]),
            Packing(sketches.lengths, self.device),
        )
        return written, self.gru.state_after(self._inputs(units, encoded, packing), packing, start[0])

    def _inputs(self, units: Sequences, encoded: Tensor, packing: Packing) -> Tensor:
        sketch = encoded.index_select(0, upload(packing.host_source, self.device))
        inputs: Tensor = self.dropout(torch.cat([self.units(packing.pack(_previous(units))), sketch], 1))
        return inputs


class CoarseToFine(ReviewNetwork):
    def __init__(self, vocabulary: Vocabulary, config: C2FConfig, sketcher: Sketcher) -> None:
        super().__init__()
        self.sketcher = sketcher
        self.topics = TopicNetwork(vocabulary, config)
        self.sketches = SketchNetwork(vocabulary, config, sketcher)
        self.words = WordNetwork(vocabulary, config, sketcher)

    def write(self, plans: Reviews, decoding: Decoding, seeds: Sequence[int]) -> Written:
        assert isinstance(decoding, C2FDecoding)
        topics = self.topics.write(plans, decoding.topics, seeds)
        sketching, filling = self.sketches.begin(plans), self.words.begin(plans)
        written: Written = [[] for _ in seeds]
        for place, active, own_seeds in sentence_by_sentence(topics.lengths, seeds):
            rows, topic = (
                upload(active, self.device),
                upload(topics.values[topics.starts[active] + place], self.device),
            )
            start = tuple(part[rows] for part in sketching)
            sketches, sketching[0][rows] = self.sketches.write(start, topic, decoding, own_seeds)
            start, other_seeds = tuple(part[rows] for part in filling), [seed + 1 for seed in own_seeds]
            sentences, filling[0][rows] = self.words.write(start, topic, sketches, decoding, other_seeds)
            for review, units in zip(active, sentences, strict=True):
                written[review].append(self.sketcher.split(units))
        return written


def _previous(sentences: Sequences) -> Indices:
    """The id before each, with START at the head of every sentence."""
    previous = np.roll(sentences.values, 1)
    previous[sentences.starts] = START
    return previous
