"""Reads filled sheets back into their study."""

import re
from pathlib import Path

from filelock import FileLock

from bench.errors import UserError
from bench.human.study import CONTROL, QUALITY, Ratings, Study, read_studies, write_study
from bench.tabular import Row, read_rows

_ANSWERS = dict.fromkeys(("yes", "y", "true", "1"), 1) | dict.fromkeys(("no", "n", "false", "0"), 0)


def import_sheet(results: Path, path: Path, rater: str | None, replace: bool) -> tuple[Study, str, int]:
    """Returns the study, the rater and how many ratings were read. A faulty sheet changes nothing."""
    rows = list(read_rows(path, ["code"]))
    named = {row.text("rater") for row in rows} - {""}
    if not (rater := (rater or "").strip() or (named.pop() if len(named) == 1 else "")):
        raise UserError(
            f"{path} does not name one rater. Give --rater, the same for all of one person's sheets."
        )
    if not (results / "human").is_dir():
        raise UserError(f"There is no study under {results}. `bench human export` makes one.")
    with FileLock(results / "human" / ".lock"):
        codes = {row.text("code").lower().partition("-")[0] for row in rows}
        if not (study := next((s for s in read_studies(results) if codes & set(s.items)), None)):
            raise UserError(f"The codes in {path} belong to no study under {results}.")
        if not (ratings := _ratings(rows, study)):
            raise UserError(f"{path} holds no ratings under {', '.join(QUALITY + CONTROL)}.")
        rater = next((known for known in study.raters if known.casefold() == rater.casefold()), rater)
        stored = study.raters.setdefault(rater, {})
        for code, own in ratings.items():
            if not replace and any(
                stored.get(code, {}).get(key, value) != value for key, value in own.items()
            ):
                raise UserError(
                    f"{rater} rated {code} differently before. If this is another person, give --rater "
                    "another name; if it is a correction, give --replace."
                )
            stored[code] = stored.get(code, {}) | own
        write_study(results, study)
    return study, rater, sum(map(len, ratings.values()))


def _ratings(rows: list[Row], study: Study) -> Ratings:
    ratings: Ratings = {}
    for row in rows:
        if not (given := [criterion for criterion in QUALITY + CONTROL if row.text(criterion)]):
            continue
        code = row.text("code").lower()
        item, _, number = code.partition("-")
        if item not in study.items or number not in (
            "",
            *map(str, range(1, study.items[item].sentences + 1)),
        ):
            raise row.fault(f"{row.text('code')!r} is no code of the study {study.name}.")
        if misplaced := set(given) - set(CONTROL if number else QUALITY):
            raise row.fault(f"{min(misplaced)} is not rated in a {'sentence' if number else 'review'}'s row.")
        own = {criterion: _rating(row, criterion) for criterion in given}
        if ratings.setdefault(code, own) != own:
            raise row.fault(f"{code} is rated twice, and differently.")
    return ratings


def _rating(row: Row, criterion: str) -> int:
    text = re.sub(r"[.,]0*$", "", row.text(criterion).casefold())
    allowed = _ANSWERS if criterion in CONTROL else {str(points): points for points in range(1, 6)}
    if text not in allowed:
        wanted = "yes or no" if criterion in CONTROL else "a whole number from 1 to 5"
        raise row.fault(f"{criterion} must be {wanted}, not {row.text(criterion)!r}.")
    return allowed[text]
