"""Tables of people's ratings. A cell stays empty until people have rated."""

from collections.abc import Sequence
from typing import Any

from bench.human.scores import agreement, human_scores
from bench.human.study import Study
from bench.tables.groups import Block
from bench.tables.papers import HumanSpec, Paper, split_key
from bench.tables.rows import REFERENCES, Measured, choose_anchor
from bench.tables.scores import lay_out
from bench.tables.table import Table, metric_title
from bench.tables.uncertainty import add_uncertainty


def fill_human(
    table: Table, paper: Paper, spec: HumanSpec, blocks: list[Block], studies: Sequence[Study]
) -> None:
    shown = []
    for block in blocks:
        own = [study for study in studies if block.group and study.group == block.group.id and study.raters]
        if own or block.dataset in spec.published:
            shown.append((block, _rows(paper, spec, block, own)))
        if own:
            raters = len({rater.casefold() for study in own for rater in study.raters})
            kappas = [
                f"{metric_title(name)} {value:.2f}"
                for name, value in agreement(own).items()
                if name in spec.metrics
            ]
            table.notes.append(
                f"{block.dataset}: raters: {raters}; studies: {', '.join(study.name for study in own)}; "
                f"Cohen's kappa: {', '.join(kappas) or 'none, since it needs two raters of the same rows'}."
            )
    lay_out(table, spec.metrics, shown, shows_seeds=False)


def _rows(paper: Paper, spec: HumanSpec, block: Block, studies: Sequence[Study]) -> list[dict[str, Any]]:
    rated, published = human_scores(studies), spec.published.get(block.dataset, {})
    keys = {paper.row_title(*split_key(key)): key for key in spec.rows}
    titles = sorted(
        (t for t in keys | dict.fromkeys(rated, "") if published or t in rated), key=REFERENCES.__eq__
    )
    scores = [{m: [rated[title][m]] for m in spec.metrics if m in rated.get(title, {})} for title in titles]
    rows = [
        block.row(paper, title)
        | {
            "measured": {metric: seeds[0].value for metric, seeds in own.items()},
            "published": dict(zip(spec.metrics, published.get(keys.get(title, ""), []), strict=False)),
            "kappa": {name: value for name, value in agreement(studies).items() if name in spec.metrics},
            "command": None if studies else f"bench human export --dataset {block.dataset}",
        }
        for title, own in zip(titles, scores, strict=True)
    ]
    named = [
        Measured(*split_key(keys[title]), "", None) if title in keys else Measured(title, "", "", None)
        for title in titles
    ]
    add_uncertainty(rows, scores, choose_anchor(named, scores, paper, spec.anchor, block.choice.against))
    return rows
