"""Labelled reviews in files: labels.jsonl, and the sheet that people correct."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bench import SENTIMENTS, Example, Plan, Step
from bench.dataset import LabelledBy
from bench.errors import UserError, unknown
from bench.examples import RATINGS, SPLITS, Split
from bench.tabular import Row, make_row, read_rows, require, table_suffix, to_csv, unguard

SHEET_COLUMNS = (
    "id",
    "sentence",
    "text",
    "aspect",
    "sentiment",
    "checked",
    "suggested",
    "split",
    "user",
    "item",
    "rating",
)

_NOT_CHECKED = ("", "no", "n", "false", "0")


@dataclass
class Labelled:
    splits: dict[Split, list[Example]] = field(default_factory=lambda: {split: [] for split in SPLITS})
    labellers: set[str] = field(default_factory=set)

    @property
    def reviews(self) -> list[Example]:
        return [review for reviews in self.splits.values() for review in reviews]

    @property
    def labelled_by(self) -> LabelledBy:
        return (
            "human and model"
            if len(self.labellers) > 1
            else "human"
            if "human" in self.labellers
            else "model"
        )


def read_labels(path: Path, aspects: Sequence[str]) -> Labelled:
    labelled, seen = Labelled(), set()
    reviews = _sheet_reviews(path) if table_suffix(path) in (".csv", ".tsv") else _json_reviews(path)
    for head, sentences, labellers in reviews:
        steps = tuple(
            Step(_choice(row, "aspect", aspects), _choice(row, "sentiment", SENTIMENTS)) for row in sentences
        )
        key, user, item = (unguard(head.text(column)) for column in ("id", "user", "item"))
        if not key or key in seen:
            raise head.fault(f"the id {key!r} is used twice." if key else "the id is empty.")
        seen.add(key)
        if empty := next((row for row in sentences if not row.text("text")), None):
            raise empty.fault("the sentence has no text.")
        plan = Plan(key, steps, user or None, item or None, _whole_number(head, "rating", RATINGS))
        split = SPLITS[SPLITS.index(_choice(head, "split", SPLITS))]
        labelled.splits[split].append(Example(plan, tuple(unguard(row.text("text")) for row in sentences)))
        labelled.labellers |= labellers
    for reviews_of_split in labelled.splits.values():
        reviews_of_split.sort(key=lambda review: review.plan.id)  # sorting a sheet must not change the data
    return labelled


def sheet(labelled: Labelled) -> str:
    """One row for each sentence. `suggested` remembers the label, so that a correction can be told."""
    checked = "yes" if labelled.labelled_by == "human" else ""
    rows: list[Sequence[object]] = [SHEET_COLUMNS]
    for split, reviews in labelled.splits.items():
        for review in reviews:
            plan = review.plan
            for number, (text, step) in enumerate(zip(review.sentences, plan.steps, strict=True), 1):
                label = (step.aspect, step.sentiment)
                rows.append(
                    [
                        plan.id,
                        number,
                        text,
                        *label,
                        checked,
                        " ".join(label),
                        split,
                        plan.user,
                        plan.item,
                        plan.rating,
                    ]
                )
    return to_csv(rows)


def _json_reviews(path: Path) -> Iterator[tuple[Row, list[Row], set[str]]]:
    for row in read_rows(path, ["id", "split", "rating", "labelled_by", "sentences"]):
        sentences = row.get("sentences")
        if not (isinstance(sentences, list) and sentences):
            raise row.fault("sentences must be a list of objects, each with text, aspect and sentiment.")
        rows = [
            require(make_row(row.where, sentence), ["text", "aspect", "sentiment"]) for sentence in sentences
        ]
        yield row, rows, {_choice(row, "labelled_by", ("human", "model"))}


def _sheet_reviews(path: Path) -> Iterator[tuple[Row, list[Row], set[str]]]:
    reviews: dict[str, dict[int, Row]] = {}
    for row in read_rows(path, ["id", "sentence", "text", "aspect", "sentiment", "split", "rating"]):
        sentences, number = (
            reviews.setdefault(unguard(row.text("id")), {}),
            _whole_number(row, "sentence", range(1, 1000)),
        )
        if number in sentences:
            raise row.fault(f"sentence {number} of the review {row.text('id')!r} is there twice.")
        first = next(iter(sentences.values()), row)
        for column in ("split", "user", "item", "rating"):
            if row.text(column).casefold() != first.text(column).casefold():
                raise row.fault(f"the {column} differs from that of the same review at {first.where}.")
        sentences[number] = row
    for sentences in reviews.values():
        rows = [sentences[number] for number in sorted(sentences)]
        yield rows[0], rows, set(map(_labeller, rows))


def _labeller(row: Row) -> str:
    """A row counts as a person's only if they changed its label or marked it as checked."""
    label = f"{row.text('aspect')} {row.text('sentiment')}"
    changed = label.casefold() != row.text("suggested").casefold()
    return "human" if changed or row.text("checked").casefold() not in _NOT_CHECKED else "model"


def _choice(row: Row, column: str, choices: Iterable[str]) -> str:
    by_folded = {choice.casefold(): choice for choice in choices}
    given = unguard(row.text(column))
    if given.casefold() not in by_folded:
        raise UserError(f"{row.where}: {unknown(column, given, by_folded.values())}")
    return by_folded[given.casefold()]


def _whole_number(row: Row, column: str, allowed: range) -> int:
    digits = row.text(column).replace(",", ".").removesuffix(".00").removesuffix(".0")
    if not (digits.isdecimal() and int(digits) in allowed):
        raise row.fault(
            f"{column} must be a whole number from {allowed[0]} to {allowed[-1]}, not {row.text(column)!r}."
        )
    return int(digits)
