"""Settings of the training loop and of the decoder."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from bench.config import Config


class Training(Config):
    epochs: PositiveInt
    """The most passes over the data; early stopping may end it sooner."""
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    weight_decay: NonNegativeFloat = 0.0
    clip: PositiveFloat = 5.0
    warmup: float = Field(0.0, ge=0, lt=1)
    """The share of the steps, at the start, over which the rate rises from zero."""
    cooldown: float = Field(0.0, ge=0, le=1)
    """The share of the steps, at the end, over which the rate falls to zero."""
    checks_per_epoch: PositiveInt = 1
    patience: PositiveInt = 1
    """Stop after this many validation checks in a row without a new best."""


class Decoding(Config):
    strategy: Literal["greedy", "beam", "sample"] = "greedy"
    temperature: PositiveFloat = 1.0
    top_k: NonNegativeInt = 0
    """Sample among this many of the likeliest tokens; 0 means all."""
    top_p: float = Field(1.0, gt=0, le=1)
    beams: PositiveInt = 5
    length_penalty: NonNegativeFloat = 0.0
    """Finished beams are ranked by log-probability over length to this power."""
    token_reward: NonNegativeFloat = 0.0
    """Added to that log-probability for each token, up to `rewarded_tokens` (Huang et al., 2017)."""
    rewarded_tokens: NonNegativeInt = 16
    beam_noise: NonNegativeFloat = 0.0
    """The scale of the Gumbel noise on each candidate's log-probability, which makes outputs differ."""
    no_repeat_ngram: NonNegativeInt = 0
    min_tokens: NonNegativeInt = 1
    max_tokens: PositiveInt = 20
    batch_size: PositiveInt = 256
