"""Writes a study's sheets. Nothing in them tells who wrote a text: not its code, its place, or its form."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bench.errors import UserError, unknown
from bench.examples import Example, Output
from bench.hashing import digest, stable_number
from bench.human.study import CONTROL, QUALITY, Item, Study, study_folder, write_study
from bench.outputs import outputs_file, read_texts
from bench.pages import render_page
from bench.scoring import outputs_hash
from bench.tables.groups import Block
from bench.tables.papers import Paper
from bench.tables.rows import REFERENCES, find_row, measured_rows
from bench.tabular import to_csv
from bench.text import detokenise, split_sentences, tokenise

QUESTIONS = {
    "readability": "Is it fluent and coherent?",
    "accuracy": "Does it convey the given star rating?",
    "usefulness": "Does it give useful information?",
    "aspect": "Is the sentence about the planned aspect?",
    "sentiment": "Does it have the planned sentiment?",
}


def export_study(
    results: Path,
    name: str,
    paper: Paper,
    block: Block,
    systems: Sequence[str],
    test: Sequence[Example],
    plans: int,
    seed: int,
) -> Path:
    """Returns the folder of sheets, which is all that raters may see."""
    assert block.group
    folder = study_folder(results, name)
    if (folder / "study.json").exists():
        raise UserError(f"{folder} exists, and people may be rating it. Give --name another.")
    written = _outputs(paper, block, systems) | {
        REFERENCES: [Output.from_sentences(e.sentences) for e in test]
    }
    rows = sorted(range(len(test)), key=lambda row: stable_number(seed, test[row].plan.id))[:plans]
    items, shown = {}, []
    for row in rows:
        plan = test[row].plan
        for system, outputs in written.items():
            # It starts with a letter, so that no spreadsheet takes it for a number.
            code = "r" + digest([name, block.group.id, seed, plan.id, system, outputs[row].text])[:10]
            items[code] = Item(system=system, plan=plan.id, sentences=len(plan.steps))
            shown.append(_shown(code, test[row], outputs[row]))
    shown.sort(key=lambda item: item["code"])
    (sheets := folder / "sheets").mkdir(parents=True, exist_ok=True)
    for file, table in _tables(shown).items():
        # Without the mark, Excel misreads UTF-8.
        (sheets / file).write_text(to_csv(table), encoding="utf-8-sig")
    page = render_page(
        "rating.html",
        name=name,
        study=digest(sorted(items)),
        items=shown,
        questions=QUESTIONS,
        quality=QUALITY,
        control=CONTROL,
        dataset=block.title,
    )
    (sheets / "rate.html").write_text(page, encoding="utf-8")
    write_study(
        results,
        Study(
            name=name,
            dataset=block.dataset,
            group=block.group.id,
            conditions=str(block.group),
            items=items,
            outputs={system: outputs_hash(own) for system, own in written.items()},
        ),
    )
    return sheets


def _outputs(paper: Paper, block: Block, systems: Sequence[str]) -> dict[str, list[Output]]:
    """The lowest seed's. By default, of every row whose outputs are here."""
    files = {}
    rows = list(measured_rows(block.group, "models"))
    for name in systems or [row.title(paper) for row in rows]:
        if not (row := find_row(name, rows, paper)):
            raise unknown("measured system", name, (row.title(paper) for row in rows))
        if (file := outputs_file(row.folders[min(row.folders)], row.model)).exists() or systems:
            files[row.title(paper)] = file
    if not files:
        raise UserError(f"No outputs of {block.dataset} are here. First: {block.command('asrg')}")
    return {title: read_texts(file).outputs for title, file in files.items()}


def _shown(code: str, example: Example, output: Output) -> dict[str, Any]:
    # Capitals and spacing would give the references away.
    sentences = [detokenise(tokenise(text)) for text in output.sentences or split_sentences(output.text)]
    steps = [
        {
            "code": f"{code}-{place + 1}",
            "aspect": step.aspect,
            "sentiment": step.sentiment,
            "text": " ".join(sentences[place : place + 1]) or "(no sentence)",
        }
        for place, step in enumerate(example.plan.steps)
    ]
    return {
        "code": code,
        "stars": example.plan.rating,
        "text": " ".join(sentences) or "(no text)",
        "steps": steps,
    }


def _tables(shown: Sequence[dict[str, Any]]) -> dict[str, list[Sequence[object]]]:
    reviews = [[item["code"], item["stars"], item["text"], *[""] * len(QUALITY)] for item in shown]
    sentences = [[*step.values(), *[""] * len(CONTROL)] for item in shown for step in item["steps"]]
    return {
        "reviews.csv": [["code", "stars", "review", *QUALITY], *reviews],
        "sentences.csv": [["code", "planned aspect", "planned sentiment", "sentence", *CONTROL], *sentences],
    }
