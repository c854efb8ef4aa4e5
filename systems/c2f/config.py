"""C2F's settings. Their values are in bench.toml."""

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from bench.systems.recurrent.config import LayeredConfig
from bench.training.config import Decoding, Training


class C2FDecoding(Decoding):
    """Its own fields are for filling in the words."""

    topics: Decoding
    sketch: Decoding
    slot_penalty: NonNegativeFloat
    """Taken from each part of speech's logit in a sketch. A slot pools the chances of thousands of words, so
    any search that favours likely tokens writes far too many of them."""


class C2FConfig(LayeredConfig):
    topics: int = Field(ge=2)
    gibbs_sweeps: PositiveInt
    topic_words: PositiveInt
    """How many of each topic's words get a bias when that topic is being written."""
    kept_words: NonNegativeInt
    """How many of each topic's words, and of the commonest words, stay in a sketch."""
    kept_ngrams: NonNegativeInt
    """How many bigrams, and how many trigrams, stay in a sketch as single tokens."""
    sketch_encoder_size: PositiveInt
    """For each direction."""
    topic_training: Training
    decoding: C2FDecoding
