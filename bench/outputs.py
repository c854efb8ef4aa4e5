"""Files of generated texts: writing ours, and reading anyone's."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from bench.errors import UserError, first_few
from bench.examples import Output, Plan
from bench.store import atomic
from bench.tabular import TABLE_SUFFIXES, Row, open_bytes, read_rows, table_suffix, text_lines, unguard

MAX_TEXT_CHARACTERS = 50_000


@dataclass(frozen=True)
class Texts:
    source: str
    outputs: list[Output]
    ids: list[str] | None = None

    def matched_to(self, references: "Texts") -> tuple[list[Output], list[Output]]:
        """Both sides in the references' order: by id when both have ids, and else by position."""
        if self.ids is not None and references.ids is not None:
            by_id = dict(zip(self.ids, self.outputs, strict=True))
            known = set(references.ids)
            missing, extra = (
                [key for key in references.ids if key not in by_id],
                [key for key in by_id if key not in known],
            )
            if missing or extra:
                faults = (
                    f"{kind}: {first_few(ids)}"
                    for kind, ids in (("missing", missing), ("extra", extra))
                    if ids
                )
                raise UserError(
                    f"The ids in {self.source} are not those of {references.source}; {'; '.join(faults)}."
                )
            return [by_id[key] for key in references.ids], references.outputs
        # Blank lines past the last reference are the end of a file, not outputs.
        count = max((place for place, text in enumerate(references.outputs, 1) if text.text), default=0)
        if len(self.outputs) < count or any(output.text for output in self.outputs[count:]) or not count:
            raise UserError(
                f"{self.source} has {len(self.outputs)} texts, but {references.source} has {count}. "
                "Give one output for each reference; in a text file, an empty line is an empty output."
            )
        return self.outputs[:count], references.outputs[:count]


def read_texts(path: Path) -> Texts:
    """Text lines, or a table with a `text` column and perhaps `id` and `sentences`."""
    ids = None
    if table_suffix(path) in TABLE_SUFFIXES:
        rows = list(read_rows(path, ["text"]))
        outputs = list(map(_output, rows))
        if any(row.text("id") for row in rows):
            ids = [unguard(row.text("id")) for row in rows]
            if "" in ids:
                raise rows[ids.index("")].fault("this row has no id, though others do.")
            if repeated := [key for key, count in Counter(ids).items() if count > 1]:
                raise UserError(f"{path} has repeated ids: {first_few(repeated)}.")
    else:
        with open_bytes(path) as file:
            outputs = [Output(line.strip()) for line in text_lines(file, str(path))]
    if not outputs:
        raise UserError(f"{path} holds no texts.")
    for number, output in enumerate(outputs, 1):
        if len(output.text) > MAX_TEXT_CHARACTERS:
            raise UserError(
                f"{path}: text {number} is longer than the limit, {MAX_TEXT_CHARACTERS:,} characters."
            )
    return Texts(str(path), outputs, ids)


def plan_fields(plan: Plan) -> dict[str, Any]:
    steps = [{key: value for key, value in asdict(step).items() if value} for step in plan.steps]
    return {key: value for key, value in asdict(plan).items() if value != ""} | {"steps": steps}


def write_outputs(path: Path, plans: Sequence[Plan], outputs: Sequence[Output]) -> None:
    with atomic(path) as temporary, temporary.open("w", encoding="utf-8", newline="\n") as file:
        for plan, output in zip(plans, outputs, strict=True):
            file.write(json.dumps({**plan_fields(plan), **asdict(output)}, ensure_ascii=False) + "\n")


def outputs_file(folder: Path, model: str) -> Path:
    return folder / (f"outputs-{file_name(model)}.jsonl" if model else "outputs.jsonl")


def file_name(name: str) -> str:
    """A user's name for something, as one harmless part of a path."""
    return re.sub(r"[^\w-]+", "_", name)[-60:]


def _output(row: Row) -> Output:
    sentences = row.get("sentences")
    if not isinstance(sentences, list):
        return Output(row.text("text"))
    if not all(isinstance(sentence, str) for sentence in sentences):
        raise row.fault("sentences must be a list of texts.")
    return Output(row.text("text"), tuple(sentences))
