"""The settings of a review corpus. Most come from `[data]` in bench.toml."""

from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator

from bench import SENTIMENTS, Config


class AspectExamples(Config):
    """A few sentences about one aspect, for the labeller."""

    positive: tuple[str, ...] = ()
    neutral: tuple[str, ...] = ()
    negative: tuple[str, ...] = ()


class CorpusConfig(Config):
    aspects: dict[str, AspectExamples] = Field(min_length=2, max_length=64)
    labels: str
    """A labels file or a corrected sheet. If empty: labels.jsonl beside the corpus, or the labeller."""
    labelled: int = Field(ge=4)
    """How many reviews the labeller labels. Half train; a quarter each validate and test."""
    max_sentences: PositiveInt
    max_sentence_tokens: PositiveInt
    max_pool: NonNegativeInt
    """0 keeps every review."""
    min_reviews: PositiveInt
    """A user or an item with fewer reviews is rare."""
    rare: Literal["merge", "drop"]
    """Whether the rare share the unknown id, or lose their reviews from the pool."""

    @field_validator("aspects")
    @classmethod
    def _distinct_names(cls, aspects: dict[str, AspectExamples]) -> dict[str, AspectExamples]:
        names = [*map(str.casefold, aspects), *SENTIMENTS, "sentences"]
        if len(set(names)) < len(names):
            raise ValueError("aspects need names that differ from each other, the sentiments and 'sentences'")
        return aspects
