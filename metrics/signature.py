"""The signature of a text metric: what two values must share to be comparable."""

from functools import cache

NORMALISATION = "nfc+quotes+lower+spaces+clitics"


def signature(metric: str, library: str, norm: object = NORMALISATION, **settings: object) -> str:
    """`library` is the distribution whose definition the value follows."""
    fields = {**settings, "norm": norm, library: _version(library)}
    return "|".join([metric, *(f"{key}:{value}" for key, value in fields.items())])


@cache
def _version(library: str) -> str:
    from importlib.metadata import version

    return version(library)
