"""The prompted baseline's settings. Their values are in bench.toml."""

import re
from urllib.parse import urlsplit

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt, field_validator

from bench import Config, UserError


class LLMConfig(Config):
    model: str
    """A hub name or a folder; with `url`, the name that the endpoint knows it by."""
    url: str
    """An OpenAI-compatible endpoint, such as http://127.0.0.1:8000/v1. If empty, the model runs here."""
    key_variable: str
    """The environment variable that holds the endpoint's key. The key itself is never a setting."""
    shots: NonNegativeInt
    tokens_per_step: PositiveInt
    """A reply may have this many tokens for each step of its plan, and as many again."""
    batch_size: PositiveInt
    """Prompts at once: a local batch, or requests in flight."""
    retries: NonNegativeInt
    timeout: PositiveFloat

    @field_validator("key_variable")
    @classmethod
    def _a_name(cls, name: str) -> str:
        if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
            raise UserError(
                "llm's key_variable is the name of an environment variable, in capitals; not the key."
            )
        return name

    @field_validator("url")
    @classmethod
    def _plain_address(cls, url: str) -> str:
        # Settings are recorded, and a ValueError would be shown with the value: neither may carry a key.
        if "@" in url or "?" in url:
            raise UserError("llm's url may hold no password and no query. Put the key in the key_variable.")
        if url and (urlsplit(url).scheme not in ("http", "https") or not urlsplit(url).hostname):
            raise ValueError("it must start with http:// or https://")
        return url.rstrip("/")
