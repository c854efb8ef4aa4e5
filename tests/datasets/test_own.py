import csv
import io

import pyarrow
import pyarrow.parquet
import pytest

from commands import bench_json, refusal
from corpora import all_reviews, json_lines, prepared, write

SETTINGS = """
[datasets.diners]
file = "{file}"
columns = {{ text = "Review Text", rating = "stars", user = "author" }}
best_rating = 10
aspects.kitchen = {{ positive = ["The soup was lovely."], negative = ["The soup was cold."] }}
aspects.staff = {{ positive = ["The waiter was kind."], neutral = ["A waiter came."] }}
"""


def records():
    return [
        {
            "Review Text": r.text,
            "stars": 2 * r.plan.rating - 0.5,
            "author": r.plan.user,
            "item": int(r.plan.item[-2:]),
        }
        for r in all_reviews()
    ]


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([rows[0], *(row.values() for row in rows)])
    return text.getvalue()


def as_parquet(rows):
    packed = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), packed)
    return packed.getvalue()


def describe(name, content):
    write(name, content)
    write("bench.toml", SETTINGS.format(file=name))


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.jsonl", json_lines),
        ("a.parquet", as_parquet),
        ("a.tsv", lambda rows: as_csv(rows[::-1], delimiter="\t")),
        (
            "b.csv",
            lambda rows: (
                "\ufeffOur reviews;;\r\n\r\n" + as_csv(rows, delimiter=";").replace(".5;", ",5;") + ";;;"
            ),
        ),
        ("b.csv", lambda rows: as_csv(rows).replace("Review Text,stars", "review_text, STARS ")),
    ],
)
def test_every_format_gives_the_same_data(name, save):
    describe("a.csv", as_csv(records()))
    plain = prepared("diners")
    ratings = {review.text: review.plan.rating for review in all_reviews()}
    assert all(review.plan.rating == ratings[review.text] for review in plain.training().pool)
    describe(name, save(records()))
    assert prepared("diners").summary == plain.summary


@pytest.mark.parametrize("system", ["asrg", "gc2s", "attr2seq", "c2f", "hrgm", "template", "lookup"])
def test_every_review_system_runs_on_it(system):
    describe("a.csv", as_csv(records()))
    result = bench_json(f"run --system {system} --dataset diners --preset smoke --metrics bleu-1")
    assert result["scores"]["length"]["value"] > 0
    assert {row["labelled_by"] for row in bench_json("table 3 --dataset diners")} == {"model"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: [{**rows[0], "stars": 11}], "line 2: the rating 11 is above the best, 10"),
        (lambda rows: [{**rows[0], "stars": "good"}], "line 2: the rating must be a number"),
        (
            lambda rows: [{"Review Text": "Fine.", "stars": 3}],
            "no header line names the columns Review Text, stars, author",
        ),
        (lambda rows: rows[:9], "needs at least 16"),
    ],
)
def test_faults_name_their_cause(change, message):
    describe("a.csv", as_csv(change(records())))
    assert message in refusal("data prepare diners --preset smoke")
