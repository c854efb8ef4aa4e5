"""Stable hashes: for cache keys, for choosing samples, and for seeds."""

import hashlib
import json


def digest(value: object) -> str:
    """Sixteen hex digits that depend only on the JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def stable_number(*parts: object) -> int:
    """A 63-bit number that is the same on every machine: a seed, or a place in a random order."""
    hashed = hashlib.blake2b("\0".join(map(str, parts)).encode(), digest_size=8)
    return int.from_bytes(hashed.digest()) >> 1
