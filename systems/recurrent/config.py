"""The settings that every recurrent review system has."""

from pydantic import Field, PositiveFloat, PositiveInt

from bench import Config
from bench.training.config import Decoding, Training


class RecurrentConfig(Config):
    min_word_count: PositiveInt
    max_words: PositiveInt
    """The vocabulary keeps this many of the commonest words."""
    word_size: PositiveInt
    attribute_size: PositiveInt
    """The width of the user, item and rating embeddings."""
    hidden_size: PositiveInt
    dropout: float = Field(ge=0, lt=1)
    mlp_rate_scale: PositiveFloat
    """The share of the learning rate that the tanh layers get. At a high rate they saturate, and the
    network then ignores whatever enters through them."""
    training: Training
    """For passes over the unlabelled pool. A batch counts reviews."""
    decoding: Decoding


class LayeredConfig(RecurrentConfig):
    layers: PositiveInt
