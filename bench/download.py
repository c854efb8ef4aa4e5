"""Fetches a raw file into the cache, whole or not at all."""

import http.client
import urllib.request
from collections.abc import Callable
from pathlib import Path

from bench.errors import UserError
from bench.progress import bar, say
from bench.store import Store

_TIMEOUT_SECONDS = 30


def download(store: Store, url: str, name: str, check: Callable[[Path], object], by_hand: str) -> Path:
    """`check` raises `UserError` if the file is not what it should be; `by_hand` says what to do then."""

    def fetch(folder: Path) -> None:
        say(f"Downloading {url}")
        try:
            _copy(url, folder / name)
            check(folder / name)
        except (OSError, ValueError, http.client.HTTPException, UserError) as error:
            (folder / name).unlink(missing_ok=True)
            raise UserError(f"Cannot download {url}: {error}\n{by_hand}") from None

    return store.get("download", {"url": url}, fetch).folder / name


def _copy(url: str, path: Path) -> None:
    with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response, path.open("wb") as file:
        size = int(response.headers.get("Content-Length", 0))
        with bar("Downloading", size) as show:
            while block := response.read(1 << 20):
                file.write(block)
                show(file.tell())
        if file.tell() < size:
            raise UserError(f"the connection closed after {file.tell():,} of {size:,} bytes.")
