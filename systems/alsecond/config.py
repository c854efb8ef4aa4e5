"""AlSeCond's settings. Their values are in bench.toml."""

from typing import Literal

from pydantic import NonNegativeFloat

from bench.systems.transformer.config import FinetunedConfig
from bench.training.config import Training


class AlSeCondConfig(FinetunedConfig):
    hint: bool
    hint_weight: NonNegativeFloat
    hint_start: Literal["identity", "random"]
    """How the new query layers start. Random ones scramble the pretrained attention."""
    sentiment_loss: Literal["max-pool", "span"]
    """The paper's Eq. 3, or the cross-entropy at the phrases' own tokens that the authors' code uses."""
    sentiment_weight: NonNegativeFloat
    first_training: Training
    """For G0."""
