"""ASRG's settings. Their values are in bench.toml."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveInt

from bench.systems.recurrent.config import RecurrentConfig
from bench.training.config import Decoding, Training


class ASRGDecoding(Decoding):
    noise: NonNegativeFloat
    """Scales the standard deviation of z when generating: 1 samples it, 0 takes the mean."""


class ASRGConfig(RecurrentConfig):
    first_log_variance: float
    confidence: bool
    alpha: NonNegativeFloat
    beta: NonNegativeFloat
    labelled_repeats: PositiveInt
    """How often an epoch of steps 1 and 3 shows each labelled review."""
    reward: Literal["geometric-mean", "product"]
    reward_threshold: float = Field(ge=0, le=1)
    reward_weight: NonNegativeFloat
    reward_reviews: PositiveInt
    """How many reviews of the pool step 2 learns from. Each costs a decoder pass for every label pair."""
    classifier_dropout: float = Field(ge=0, lt=1)
    classifier_word_vectors: NonNegativeFloat
    """The deviation of C0's first embeddings, which are counted from the pool. At 0 they are random."""
    labelled_training: Training
    """For G0. A batch counts reviews."""
    classifier_training: Training
    """For C0. A batch counts sentences."""
    reward_training: Training
    """For C1. A batch counts unlabelled sentences, and as many labelled ones join it."""
    decoding: ASRGDecoding
