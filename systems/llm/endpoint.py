"""One chat completion from an OpenAI-compatible endpoint, with bounded retries."""

import json
import os
import time
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.request import HTTPRedirectHandler, Request, build_opener

from bench import UserError
from bench.systems.llm.config import LLMConfig
from bench.systems.llm.prompts import Messages

FIRST_WAIT, LONGEST_WAIT = 1.0, 60.0  # seconds

_MAX_REPLY_BYTES = 1 << 22


class _NoRedirects(HTTPRedirectHandler):
    """A redirect would hand the key to another host."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def complete(messages: Messages, max_tokens: int, config: LLMConfig) -> str:
    key = os.environ.get(config.key_variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise UserError(f"{config.key_variable} holds characters that no key has.")
    body = {"model": config.model, "messages": messages, "max_tokens": max_tokens, "temperature": 0}
    headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key}"} if key else {})
    request = Request(f"{config.url}/chat/completions", json.dumps(body).encode(), headers)
    for attempt in range(config.retries + 1):
        wait = FIRST_WAIT * 2**attempt
        try:
            with build_opener(_NoRedirects).open(request, timeout=config.timeout) as response:
                return str(
                    json.loads(response.read(_MAX_REPLY_BYTES))["choices"][0]["message"]["content"] or ""
                )
        except HTTPError as error:
            # A refusal of the key often quotes part of it.
            detail = (
                f"check {config.key_variable}"
                if error.code in (401, 403)
                else error.read(4000).decode(errors="replace")
            )
            fault = f"HTTP {error.code}: {detail}"
            if error.code not in (408, 409, 429) and error.code < 500:
                break
            wait = float(asked) if (asked := error.headers.get("Retry-After", "")).isdecimal() else wait
        except (OSError, HTTPException) as error:
            fault = str(error)
        except (ValueError, LookupError, TypeError):
            fault = "the reply is not a chat completion"
        if attempt < config.retries:
            time.sleep(min(wait, LONGEST_WAIT))
    fault = " ".join((fault.replace(key, "[key]") if key else fault).split())[:300]
    raise UserError(f"{config.url} failed ({fault}; tries: {attempt + 1}). The replies so far are kept.")
