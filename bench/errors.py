"""The one error for faults that users can mend, and the wording that such errors share."""

import errno
from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class UserError(Exception):
    """The command prints the message alone and exits with status 2."""


def explain(error: BaseException) -> str | None:
    """The message for a fault that users can mend; None for a bug."""
    if isinstance(error, UserError):
        return str(error)
    if not isinstance(error, OSError) or isinstance(error, BrokenPipeError) or error.strerror is None:
        return None
    message = f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        message += (
            "\nFinished work is kept. Make room, as with `bench clean`, or move the cache and name its new "
            "place in BENCH_CACHE. Then repeat the command."
        )
    return message


def unknown(kind: str, name: str, known: Iterable[str]) -> UserError:
    choices = sorted(known)
    near = get_close_matches(name.lower(), choices, n=1)
    guess = f" Did you mean {near[0]!r}?" if near else ""
    return UserError(f"Unknown {kind} {name!r}.{guess} Known: {', '.join(choices) or 'none'}.")


def first_few(names: Sequence[str], most: int = 5) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
