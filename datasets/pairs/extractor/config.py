"""The extractor's settings. Their values are in bench.toml."""

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from bench import Config
from bench.training.config import Training


class ExtractorConfig(Config):
    vectors: str
    """A text file of word vectors, such as GloVe's or fastText's. If empty, `encoder` gives them."""
    encoder: str
    encoder_layers: NonNegativeInt
    """How many of its frozen layers a sentence goes through. At 0 a word always has the same vector."""
    channels: PositiveInt
    """For each of the first five convolutions; the later layers' widths are multiples of it."""
    heads: PositiveInt
    dropout: float = Field(ge=0, lt=1)
    term_weight: PositiveFloat
    """How many times a cell on the diagonal counts in the loss. Nearly all the others are empty."""
    link_weight: PositiveFloat
    seed: int
    training: Training
