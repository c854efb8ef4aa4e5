"""PPLM's settings. Their values are in bench.toml."""

from pydantic import Field, NonNegativeFloat, NonNegativeInt

from bench import Config
from bench.systems.transformer.config import PromptedDecoding


class Steering(PromptedDecoding):
    step_size: NonNegativeFloat
    iterations: NonNegativeInt
    gamma: NonNegativeFloat
    """A layer's gradient is divided by its norm to this power."""
    fusion: float = Field(ge=0, le=1)
    """The steered distribution's share in the geometric mean with the plain one."""
    kl_weight: NonNegativeFloat
    window: NonNegativeInt
    """Only this many of the latest positions are changed; 0 means all."""


class PPLMConfig(Config):
    backbone: str
    decoding: Steering
