"""How scores look on a terminal and as JSON."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from bench.progress import say
from bench.records import Record, Scores


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2, ensure_ascii=False))


def print_json_lines(values: Iterable[object]) -> None:
    for value in values:
        click.echo(json.dumps(value, ensure_ascii=False))


def print_columns(rows: Iterable[Sequence[object]], headers: Sequence[str] = ()) -> None:
    from tabulate import tabulate

    click.echo(tabulate(list(rows), headers, "simple" if headers else "plain", disable_numparse=True))


def megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"


def scores_json(scores: Scores) -> dict[str, Any]:
    return {
        name: {"value": score.value, "signature": score.signature, **score.notes}
        for name, score in scores.items()
    }


def print_scores(columns: Mapping[str, Scores]) -> None:
    names = dict.fromkeys(name for scores in columns.values() for name in scores)
    rows = [
        [name, *(f"{scores[name].value:.3f}" if name in scores else "" for scores in columns.values())]
        for name in names
    ]
    print_columns(rows, ["", *columns])
    for column, scores in columns.items():
        notes = {note: count for score in scores.values() for note, count in score.notes.items() if count}
        if notes:
            click.echo(f"{column}: " + ", ".join(f"{count} {note}" for note, count in notes.items()))


def print_record(record: Record, folder: Path | None, as_json: bool) -> None:
    if as_json:
        print_json(
            {
                **record.model_dump(
                    mode="json", include={"system", "preset", "protocol", "seed", "split", "overrides"}
                ),
                "dataset": record.data.name,
                **record.data.model_dump(include={"synthetic", "labelled_by", "fingerprint"}),
                "scores": scores_json(record.scores),
                "empty": record.scores["length"].notes["empty"],
                "models": {name: scores_json(scores) for name, scores in record.models.items() if name},
                "classifiers": {name: scores_json(scores) for name, scores in record.classifiers.items()},
                "references": scores_json(record.references),
                "record": folder and str(folder / "record.json"),
            }
        )
        return
    name = record.system or "outputs"
    click.echo(f"{name} on {record.data.title}, {record.split} split")
    click.echo(
        f"{record.preset} preset, {record.protocol} protocol, seed {record.seed}, {record.data.provenance}\n"
    )
    print_scores(
        {
            **{model or name: scores for model, scores in record.models.items()},
            "references": record.references,
        }
    )
    if record.classifiers:
        click.echo()
        print_scores(record.classifiers)
    if folder:
        say(f"The record and the outputs are in {folder}")


def print_comparisons(results: Sequence[Mapping[str, Any]]) -> None:
    for result in results:
        sides = [f"{side['system']} (seeds: {len(side['seeds'])})" for side in result["sides"]]
        rows = [
            [
                name,
                *(f"{value:.3f}" for value in found["values"]),
                f"{found['difference']:+.3f}",
                "{:+.3f} to {:+.3f}".format(*found["interval"]),
                *(f"{found[key]:.4f}" for key in ("p", "holm_p", "sacrebleu_p")),
            ]
            for name, found in result["metrics"].items()
        ]
        click.echo(f"{result['dataset']}: {result['conditions']}\n")
        print_columns(rows, ["", *sides, "difference", "95% interval", "p", "Holm's p", "sacreBLEU's p"])
        click.echo()
    click.echo(
        "p is two-sided. Holm's allows for the other metrics here. sacreBLEU's formula is nearly one-sided."
    )
