import csv
import io
import shutil
import subprocess
from pathlib import Path
from statistics import fmean

import pytest
from markdown_it import MarkdownIt

from bench.records import read_record, write_record
from commands import bench, bench_json, refusal, values
from corpora import demo_splits, write, write_yelp

RUN = "run --dataset yelp --preset smoke --metrics bleu-4 --system "
NAMES = ["<script>", "=1+1", "50% & more_", "a|b *c*", r"\input{x} [1] ~^#$", "Ours β=λ 語 é «ą» 😀"]


@pytest.fixture(autouse=True)
def yelp(empty_folder):
    write_yelp()


def rows(command="table 3"):
    return {row["system"]: row for row in bench_json(f"{command} --dataset yelp")}


def copy_record(result, name, **changes):
    """A record as another run would have left it."""
    folder = Path(result["record"]).parent
    shutil.copytree(folder, folder.with_name(name))
    write_record(folder.with_name(name), read_record(folder).model_copy(update=changes))


def as_models(result, system, *models):
    scores = read_record(Path(result["record"]).parent).scores
    copy_record(result, system, system=system, models=dict.fromkeys(models, scores))
    for model in filter(None, models):
        folder = Path(result["record"]).parent.with_name(system)
        shutil.copy(folder / "outputs.jsonl", folder / f"outputs-{model}.jsonl")


def test_published_numbers_never_fill_a_measured_cell():
    table = bench_json("table 3")
    assert [row["paper"] for row in table] == ["asrg"] * 14 + ["alsecond"] * 20
    assert not any(row["measured"] for row in table)
    assert rows()["ASRG-G2"]["published"]["bleu-4"] == 5.17
    assert (
        "bleu-2"
        not in next(r for r in table if (r["dataset"], r["system"]) == ("ratebeer", "HRGM"))["published"]
    )
    assert "bench run --system asrg --dataset yelp" in bench("table 3")


def test_a_row_is_the_mean_over_seeds_of_test_runs():
    results = [bench_json(f"{RUN}lookup --seed {seed}") for seed in (0, 1, 1)]
    bench(f"{RUN}lookup --seed 2 --split validation")
    assert rows()["lookup"]["seeds"] == [0, 1]
    assert rows()["lookup"]["measured"]["bleu-4"] == fmean(values(result)["bleu-4"] for result in results[:2])


def test_scoring_fewer_metrics_later_empties_no_cell():
    bench(f"{RUN}lookup")
    bench(f"{RUN}lookup --metrics rouge-l")
    assert set(rows()["lookup"]["measured"]) == {"bleu-4", "rouge-l", "length"}


def test_other_settings_get_a_row_of_their_own_without_published_numbers():
    bench(f"{RUN}hrgm --set hidden_size=8")
    assert not rows()["HRGM"]["measured"]
    assert rows()["HRGM (hidden_size=8)"]["measured"]
    assert not rows()["HRGM (hidden_size=8)"]["published"]


@pytest.mark.parametrize("other", ["--preset small", "--protocol paper", "--set data.max_pool=50"])
def test_presets_protocols_and_data_are_never_mixed(other):
    bench(f"{RUN}lookup")
    bench(f"{RUN}template {other}")
    shown = {"lookup", "template"} & set(rows())
    group = bench("table 3").split("also has --group ")[1][:6]
    assert len(shown) == 1
    assert {"lookup", "template"} & set(rows(f"table 3 --group {group}")) == {"lookup", "template"} - shown


def test_judges_are_never_mixed():
    result = bench_json(f"{RUN}lookup")
    copy_record(result, "first", system="first", judge="one")
    copy_record(result, "second", system="second", judge="two")
    assert "lookup" in rows()
    assert len({"first", "second"} & set(rows())) == 1


def as_reference(result, seed, **changes):
    record = read_record(Path(result["record"]).parent).model_copy(update={"seed": seed, **changes})
    write_record(Path(f"results/reference/yelp/{record.system}/seed{seed}"), record)


def test_a_users_run_takes_the_place_of_a_systems_reference_seeds():
    result = bench_json(RUN + "lookup")
    for seed in (0, 1, 2):
        as_reference(result, seed)
        as_reference(result, seed, system="theirs")
    before = {path: path.read_bytes() for path in Path("results/reference").rglob("*.json")}
    bench(RUN + "lookup")
    assert (rows()["lookup"]["seeds"], rows()["theirs"]["seeds"]) == ([0], [0, 1, 2])
    assert "from bench's reference records: theirs." in bench("table 3 --dataset yelp")
    assert all(path.read_bytes() == content for path, content in before.items())


def test_reference_records_of_other_data_stay_apart_even_if_they_are_newer():
    result = bench_json(RUN + "lookup")
    record = read_record(Path(result["record"]).parent)
    later = record.created.replace(year=3000)
    other = record.data.model_copy(update={"fingerprint": "0" * 16})
    as_reference(result, 0, system="theirs", data=other, created=later)
    assert "lookup" in rows() and "theirs" not in rows()


def test_systems_that_learnt_from_different_outside_corpora_are_never_mixed():
    result = bench_json(RUN + "lookup")
    as_reference(result, 0, system="theirs", outside_data="yelp 1111")
    copy_record(result, "mine", system="mine", outside_data="yelp 2222")
    assert {"lookup", "mine", "theirs"} & set(rows()) == {"lookup", "mine"}
    assert "also learning from yelp 1111" in bench("table 3 --dataset yelp")


def test_statistics_count_the_data():
    bench(f"{RUN}template")
    splits = demo_splits()
    steps = [
        step for review in [*splits.train, *splits.validation, *splits.test] for step in review.plan.steps
    ]
    labelled, pool = rows("table 1")["labelled"], rows("table 2")["pool"]
    assert labelled["measured"]["price"] == sum(step.aspect == "price" for step in steps)
    assert (labelled["measured"]["sentences"], labelled["published"]["sentences"]) == (len(steps), 4915)
    assert pool["measured"]["sentences"] == sum(len(review.sentences) for review in splits.pool)


def test_samples_answer_the_plan():
    as_models(bench_json(f"{RUN}template"), "asrg", "G1", "G2")
    row = rows("table 6")["ASRG-G2"]
    assert [sentence.split()[1] for sentence in row["sentences"]] == [step.split()[0] for step in row["plan"]]


@pytest.mark.parametrize(("suffix", "mark"), [("png", b"PNG"), ("svg", b"<svg"), ("pdf", b"%PDF")])
def test_the_figure_needs_both_systems(suffix, mark):
    result = bench_json(f"{RUN}template")
    as_models(result, "asrg", "G1", "G2")
    assert "--system asrg-nocf --dataset yelp --preset smoke" in refusal("figure 3")
    as_models(result, "asrg-nocf", "G1", "G2")
    assert mark in Path(bench(f"figure 3 --output figure.{suffix}").strip()).read_bytes()[:400]


@pytest.mark.parametrize("form", ["text", "markdown", "csv", "json", "latex"])
@pytest.mark.parametrize("number", [1, 2, 3, 5, 6, 7])
def test_demo_is_marked_as_synthetic_in_every_table_that_shows_it(number, form):
    result = bench_json("run --system template --dataset demo --preset smoke --metrics bleu-4")
    as_models(result, "asrg", "G2")
    copy_record(
        result,
        "classifiers",
        system="x",
        classifiers={"C": read_record(Path(result["record"]).parent).scores},
    )
    mark = '"synthetic": true' if form == "json" else "demo (synthetic)"
    assert mark in bench(f"table {number} --format {form}")


@pytest.fixture
def odd_names():
    result = bench_json(f"{RUN}template")
    for number, name in enumerate(NAMES):
        copy_record(result, str(number), system=name)


def test_names_stay_text_in_csv_and_markdown(odd_names):
    systems = {row["System"] for row in csv.DictReader(io.StringIO(bench("table 3 --format csv")))}
    assert systems >= {"'=1+1" if name == "=1+1" else name for name in NAMES}
    parsed = MarkdownIt().enable("table").parse(bench("table 3 --format markdown"))
    plain = {token.children[0].content for token in parsed if token.children and len(token.children) == 1}
    assert {text.removesuffix(" †") for text in plain} >= set(NAMES)


def test_names_stay_text_in_latex(odd_names):
    latex = bench("table 3 --format latex")
    assert r"50\% \& more\_" in latex
    assert r"\textbackslash{}input\{x\}" in latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles(odd_names):
    tables = "\n".join(bench(f"table {number} --format latex") for number in (1, 2, 3, 5, 6, 7))
    write(
        "a.tex",
        rf"\documentclass{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}{tables}\end{{document}}",
    )
    result = subprocess.run(["pdflatex", "-halt-on-error", "a.tex"], capture_output=True, text=True, input="")
    assert result.returncode == 0, result.stdout
