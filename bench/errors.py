"""The one error for faults that users can mend, and the wording that such errors share."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class UserError(Exception):
    """The command prints the message alone and exits with status 2."""


def unknown(kind: str, name: str, known: Iterable[str]) -> UserError:
    choices = sorted(known)
    near = get_close_matches(name.lower(), choices, n=1)
    guess = f" Did you mean {near[0]!r}?" if near else ""
    return UserError(f"Unknown {kind} {name!r}.{guess} Known: {', '.join(choices) or 'none'}.")


def first_few(names: Sequence[str], most: int = 5) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
