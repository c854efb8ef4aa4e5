"""Add runs to results/reference/, and write the docs' tables from those records.

python scripts/reference.py [RESULTS]
"""

import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from tabulate import tabulate

from bench.compare import compare
from bench.errors import UserError
from bench.records import Record, is_reference, read_records, write_record
from bench.settings import DEFAULT_PRESET, DEFAULT_PROTOCOL
from bench.tables.groups import Choice, choose_blocks
from bench.tables.papers import ScoresSpec, read_papers
from bench.tables.scores import lay_out, score_rows
from bench.tables.table import Table, metric_number, metric_title

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "results" / "reference"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

Records = Mapping[Path, Record]

REVIEW = ["bleu-4", "rouge-l", "aspect-acc", "sentiment-acc", "self-bleu-4"]
SENTENCE = ["bleu-4", "rouge-l", "cov-ao", "acc", "self-bleu-4"]
BASELINES = {"asrg": ["gc2s", "attr2seq", "c2f", "hrgm"], "alsecond": ["t5", "unilm", "bert-gen", "unilm-v2"]}


def add(results: Path) -> None:
    """Only test runs on real data with the default settings. Their outputs stay behind."""
    for folder, record in read_records(results).items():
        usual = record.preset == DEFAULT_PRESET and record.split == "test" and not record.overrides
        if usual and record.uses_plan is not None and not (record.data.synthetic or is_reference(folder)):
            protocol = "" if record.protocol == DEFAULT_PROTOCOL else f"{record.protocol}-"
            write_record(
                REFERENCE / record.data.name / record.system / f"{protocol}seed{record.seed}", record
            )


def scores(
    paper_name: str, dataset: str, metrics: list[str], records: Records, only: Sequence[str] = ()
) -> str:
    """Table 3's measured rows, with these columns."""
    paper = next(paper for paper in read_papers() if paper.name == paper_name)
    spec, block = paper.tables[3], choose_blocks([paper], records, Choice(dataset))[0][0]
    assert isinstance(spec, ScoresSpec)
    spec = spec.model_copy(update={"metrics": metrics, "published": {}, "references": True})
    rows = [row for row in score_rows(paper, spec, block) if row["measured"]]
    lay_out(table := Table(""), metrics, [(block, rows)], shows_seeds=not only)
    lines = [line[1:] for line in table.blocks[0][1] if not only or str(line[1]).startswith(tuple(only))]
    if only:  # the marks refer to rows that are left out
        lines = [
            [str(name).removesuffix(" †"), *(c and replace(c, p=None) for c in own)] for name, *own in lines
        ]
    return markdown(table.header[1:], lines)


def claims(pairs: list[tuple[str, str]], metrics: list[str], records: Records) -> str:
    lines = []
    for pair in pairs:
        try:
            results = compare(pair, records, Choice(protocol=DEFAULT_PROTOCOL))
        except UserError:
            lines.append([" less ".join(f"`{side}`" for side in pair), "not measured"])
            continue
        for result in results:
            names = " less ".join(side["system"].partition(" (")[0] for side in result["sides"])
            cells = [difference(name, result["metrics"].get(name)) for name in metrics]
            lines.append([names, result["dataset"], *cells])
    return markdown(["Difference", "Data", *map(metric_title, metrics)], lines)


def difference(metric: str, found: dict | None) -> str:
    if not found:
        return ""
    value, low, high = (metric_number(metric, x) for x in (found["difference"], *found["interval"]))
    text = f"{value} [{low}, {high}]"
    return f"**{text}**" if found["p"] < 0.05 else text


def costs(records: Records) -> str:
    lines = []
    for r in sorted(records.values(), key=lambda r: (r.data.task, r.data.name, r.system)):
        if (r.protocol, r.seed) == (DEFAULT_PROTOCOL, 0) and r.system not in ("lookup", "template"):
            figures = r.seconds["fit"] / 60, r.seconds["generate"] / 60, (r.peak_memory_mb or 0) / 1024
            device = f"{r.precision}, {r.device.rpartition(', ')[2].replace('1 threads', '1 thread')}"
            lines.append([f"`{r.system}`", r.data.name, device, *(f"{one:.1f}" for one in figures)])
    header = ["System", "Data", "Run in", "Training, minutes", "Generating", "Peak in training, GiB"]
    return markdown(header, lines)


def markdown(header: list[str], lines: list[list]) -> str:
    cells = [[re.sub(r"(?<=\d)\*$|(?<=\))\*$", r"\\*", str(cell)) for cell in line] for line in lines]
    return tabulate(cells, header, "github", disable_numparse=True)


PARTS: dict[str, Callable[[Records], str]] = {
    "yelp headline": partial(
        scores, "asrg", "yelp", REVIEW, only=["gC2S", "Attr2Seq", "C2F", "HRGM", "ASRG-G2 ", "References"]
    ),
    "aste headline": partial(
        scores,
        "alsecond",
        "aste",
        SENTENCE,
        only=["PPLM", "T5", "UniLM", "BERT", "AlSeCond-G1 ", "References"],
    ),
    **{name: partial(scores, "asrg", name, [*REVIEW, "length"]) for name in ("yelp", "ratebeer")},
    **{name: partial(scores, "alsecond", name, [*SENTENCE, "length"]) for name in ("aste", "mams")},
    "asrg claims": partial(
        claims,
        [
            *(("asrg:G2", "asrg:G1"), ("asrg:G1", "asrg:G0"), ("asrg:C1", "asrg:C0")),
            *(("asrg:G2", "asrg-nocf:G2"), ("asrg:C1", "asrg-nocf:C1")),
            *(("asrg:G2", other) for other in BASELINES["asrg"]),
        ],
        REVIEW[:4],
    ),
    "alsecond claims": partial(
        claims,
        [
            ("alsecond", other)
            for other in ("alsecond:G0", "alsecond-no-hint", "alsecond-no-loss", *BASELINES["alsecond"])
        ],
        SENTENCE,
    ),
    "costs": costs,
}


def rewritten(page: str, records: Records) -> str:
    """A part stands between `<!-- NAME -->` and `<!-- end -->`."""

    def part(match: re.Match[str]) -> str:
        return f"<!-- {match[1]} -->\n{PARTS[match[1]](records)}\n<!-- end -->"

    return re.sub(r"<!-- ([a-z ]+) -->\n.*?<!-- end -->", part, page, flags=re.DOTALL)


def main() -> None:
    for results in sys.argv[1:]:
        add(Path(results))
    records = read_records(REFERENCE)
    for page in PAGES:
        page.write_text(rewritten(page.read_text("utf-8"), records), "utf-8")


if __name__ == "__main__":
    main()
