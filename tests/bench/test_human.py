import csv
import io
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.metrics.agreement import AnnotationTask

from bench.human.scores import kappa
from commands import bench, bench_json, refusal
from corpora import write

SHEETS = Path("results/human/demo/sheets")
POINTS = {"lookup": 3, "template": 1, "References": 5}


@pytest.fixture
def writers():
    for system in ("lookup", "template"):
        bench(f"run --dataset demo --preset smoke --metrics bleu-4 --system {system}")
    bench("human export --dataset demo --preset smoke --plans 12")
    items = json.loads(SHEETS.with_name("study.json").read_text())["items"]
    return {code: item["system"] for code, item in items.items()}


def sheet(name):
    return list(csv.DictReader(io.StringIO((SHEETS / name).read_text("utf-8-sig"))))


def filled(rows, **dialect):
    writer = csv.DictWriter(text := io.StringIO(), rows[0], **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def scripted_reviews(writers, form=str):
    """Answers that a script makes up, to test the arithmetic."""
    return [
        row
        | {
            "readability": form(POINTS[writers[row["code"]]]),
            "accuracy": form(2),
            "usefulness": form(place % 2 + 1),
        }
        for place, row in enumerate(sheet("reviews.csv"))
    ]


def measured(number=4):
    return {row["system"]: row for row in bench_json(f"table {number} --dataset demo") if "kappa" in row}


def test_sheets_are_blind_and_shuffled_and_cells_stay_empty(writers):
    assert not any(name in file.read_text("utf-8") for name in POINTS for file in SHEETS.iterdir())
    reviews = sheet("reviews.csv")
    order = [writers[row["code"]] for row in reviews]
    assert sorted(order) == sorted([*POINTS] * 12) and order[:3] * 12 != order != sorted(order)
    assert all(row["review"].islower() for row in reviews)
    assert not any(row["measured"] for row in bench_json("table 4"))
    assert "people may be rating it" in refusal("human export --dataset demo --preset smoke")


def test_means_agreement_and_significance(writers):
    rows = scripted_reviews(writers)
    write("a.csv", filled(rows))
    write("b.csv", filled([row | {"accuracy": "4"} for row in rows]))
    bench("human import a.csv --rater a")
    assert "Readability 1.00" in bench("human import b.csv --rater b")
    table = measured()
    assert {name: row["measured"]["human-readability"] for name, row in table.items()} == POINTS
    *parts, overall = table["template"]["measured"].values()
    assert (parts[1], overall) == (3, pytest.approx(sum(parts) / 3))
    assert table["template"]["p"]["human-readability"] < 0.05 < table["template"]["p"]["human-accuracy"]


def test_ratings_of_other_outputs_under_the_same_name_are_not_pooled(writers):
    for name, points in (("old", "1"), ("new", "5")):
        write("outputs.txt", f"the {name} text\n" * 150)
        bench("score --outputs outputs.txt --dataset demo --preset smoke --metrics bleu-4 --name mine")
        sheets = Path(
            bench(f"human export --dataset demo --preset smoke --system mine --name {name}").strip()
        )
        rows = csv.DictReader(io.StringIO((sheets / "reviews.csv").read_text("utf-8-sig")))
        bench(
            f"human import {write('a.csv', filled([row | {'accuracy': points} for row in rows]))} --rater a"
        )
    found = {name: row["measured"]["human-accuracy"] for name, row in measured().items()}
    assert found == {"mine (old)": 1, "mine (new)": 5, "References": 3}


def test_control_is_a_share_of_the_rated_sentences(writers):
    rows = [row | {"aspect": "Yes", "sentiment": "FALSE"} for row in sheet("sentences.csv")]
    rows[0] |= {"aspect": "", "sentiment": ""}
    bench(f"human import {write('a.csv', filled(rows))} --rater a")
    assert {tuple(row["measured"].values()) for row in measured(5).values()} == {(1, 0)}


def test_a_sheet_as_a_spreadsheet_saves_it_gives_the_same_ratings(writers):
    bench(f"human import {write('a.csv', filled(scripted_reviews(writers)))} --rater a")
    text = filled(scripted_reviews(writers, "{},0".format)[::-1], delimiter=";").upper()
    write("b.csv", "\ufeffMy ratings;;\r\n;;\r\n" + text + ";;;;;\r\n")
    bench("human import b.csv --rater b")
    raters = json.loads(SHEETS.with_name("study.json").read_text())["raters"]
    assert raters["a"] == raters["b"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"accuracy": "7"}, "line 3: accuracy must be"),
        ({"code": "r1"}, "no code of the study"),
        ({"accuracy": "5"}, "--replace"),
    ],
)
def test_a_faulty_sheet_is_named_and_changes_nothing(writers, change, message):
    rows = scripted_reviews(writers)
    bench(f"human import {write('a.csv', filled(rows))} --rater a")
    before = measured()
    rows[1] |= change
    assert message in refusal(f"human import {write('b.csv', filled(rows))} --rater A")
    assert measured() == before


@given(st.lists(st.tuples(st.integers(1, 3), st.integers(1, 3)), min_size=1))
def test_kappa_is_nltks(pairs):
    task = AnnotationTask([(side, row, pair[side]) for row, pair in enumerate(pairs) for side in (0, 1)])
    one_answer = len({answer for pair in pairs for answer in pair}) == 1
    assert kappa(pairs) == (None if one_answer else pytest.approx(task.kappa()))


def test_the_rating_page_remembers_answers_and_saves_a_sheet_that_imports(writers, page):
    page.goto((SHEETS / "rate.html").resolve().as_uri())
    code = sheet("reviews.csv")[0]["code"]
    page.fill("#rater", 'Rater "one", of two')
    page.check(f'[name="{code} readability"][value="4"]')
    page.check(f'[name="{code}-1 aspect"][value="no"]')
    page.reload()
    assert page.inner_text("#progress").startswith("2 of ")
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as("saved.csv")
    bench("human import saved.csv")
    raters = json.loads(SHEETS.with_name("study.json").read_text())["raters"]
    assert raters == {'Rater "one", of two': {code: {"readability": 4}, f"{code}-1": {"aspect": 0}}}
    page.on("dialog", lambda dialog: dialog.accept())
    page.click("#clear")
    page.reload()
    assert page.inner_text("#progress").startswith("0 of ")
