"""The settings that every fine-tuned transformer has."""

from pydantic import Field, NonNegativeInt

from bench import Config
from bench.datasets.pairs.pseudo_labels import PseudoLabelsConfig
from bench.training.config import Decoding, Training


class PromptedDecoding(Decoding):
    prompt_tokens: NonNegativeInt
    """How many of the reference's first tokens an output is made to start with."""


class FinetunedConfig(Config):
    backbone: str
    """A hub name, a folder, or "scratch"."""
    dropout: float = Field(ge=0, lt=1)
    train_embeddings: bool
    max_labelled_words: NonNegativeInt
    """Of a larger training split of sentences, only a sample of this size is learnt. 0 means no limit."""
    max_validation_words: NonNegativeInt
    """The same for the sentences whose loss picks the weights to keep."""
    pseudo_labels: PseudoLabelsConfig
    pseudo_training: Training
    training: Training
    """For the last stage, on the labelled sentences."""
    curve_plans: NonNegativeInt
    """How many validation plans each check of that stage decodes, for the learning curves."""
    decoding: PromptedDecoding
