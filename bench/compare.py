"""One comparison in full: two rows of a table, on every metric that both have."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from bench.errors import UserError, unknown
from bench.records import Record
from bench.tables.groups import Block, Choice, choose_blocks
from bench.tables.papers import Paper, read_papers
from bench.tables.rows import Measured, comparable, find_row, measured_rows, reference_row


def compare(
    names: tuple[str, str], records: Mapping[Path, Record], choice: Choice, metrics: Sequence[str] = ()
) -> list[dict[str, Any]]:
    """A result for each dataset on which both were measured."""
    results, titles, seen = [], set[str](), set[str]()
    for paper, block, rows in _measured(records, choice):
        titles |= {row.title(paper) for row in rows} | {row.system for row in rows}
        first, second = found = [find_row(name, rows, paper) for name in names]
        seen |= {name for name, row in zip(names, found, strict=True) if row}
        if first and second and (shared := _differences(first, second, metrics)):
            sides = [{"system": row.title(paper), "seeds": sorted(row.seeds)} for row in (first, second)]
            results.append(
                {"dataset": block.title, "conditions": str(block.group), "sides": sides, "metrics": shared}
            )
    if not titles:
        raise UserError("No test record has this dataset, preset and protocol. `bench list runs` shows all.")
    for name in set(names) - seen:
        raise unknown("measured system", name, titles)
    if not results:
        raise UserError(
            f"{' and '.join(names)} have no metric in common under one dataset, preset and protocol."
        )
    return results


def _measured(
    records: Mapping[Path, Record], choice: Choice
) -> Iterator[tuple[Paper, Block, list[Measured]]]:
    papers = read_papers()
    for paper, blocks in zip(papers, choose_blocks(papers, records, choice), strict=True):
        for block in blocks:
            if block.group:
                rows = [*measured_rows(block.group, "classifiers"), *measured_rows(block.group, "models")]
                yield paper, block, [*rows, reference_row(block.group)]


def _differences(first: Measured, second: Measured, metrics: Sequence[str]) -> dict[str, Any]:
    from bench.statistics.estimates import Estimate, difference, holm

    (ours, theirs), found = comparable([first, second], list(first.scores())), {}
    shared = [name for name in ours if name in theirs]
    for name in set(metrics) - set(shared):
        if name in first.scores() and name in second.scores():
            raise UserError(
                f"The two were scored with different signatures of {name}, so they do not compare."
            )
        raise unknown("metric of both systems:", name, shared)
    for name in metrics or shared:
        if (one := Estimate.of(ours[name])) and (other := Estimate.of(theirs[name])):
            means = [float(side.values.mean()) for side in (one, other)]
            found[name] = {"values": means, **asdict(difference(one, other))}
    for result, p in zip(found.values(), holm([result["p"] for result in found.values()]), strict=True):
        result |= {"difference": result.pop("value"), "holm_p": p}
    return found
