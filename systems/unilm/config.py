"""The settings of the UniLM family. Their values are in bench.toml."""

from typing import Literal

from pydantic import Field, PositiveInt

from bench.systems.transformer.config import FinetunedConfig


class UniLMConfig(FinetunedConfig):
    objective: Literal["masked", "pseudo-masked"]
    masked_share: float = Field(gt=0, le=1)
    """Of the target's tokens, under the masked objective."""
    most_masked: PositiveInt
    relative_bias: bool
    label_smoothing: float = Field(ge=0, lt=1)
