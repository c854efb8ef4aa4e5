import csv
from pathlib import Path

import pytest

from bench import Step
from commands import bench, refusal
from corpora import json_lines, label_rows, prepared, write, write_yelp


@pytest.fixture
def sheet(empty_folder):
    write_yelp()
    rows = label_rows()
    rows[0]["id"], rows[0]["sentences"][0]["text"] = "-dash", "=1+1 stars, at most."
    write("data/yelp/labels.jsonl", json_lines(rows))
    bench("data label yelp")
    with Path("yelp-labels.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def load(rows, **dialect):
    with Path("edited.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return prepared("yelp", "data.labels=edited.csv")


def test_a_sheet_that_nobody_touched_gives_the_same_model_labels(sheet):
    assert (sheet[0]["id"], sheet[0]["text"]) == ("'-dash", "'=1+1 stars, at most.")
    by_aspect = sorted(sheet, key=lambda row: row["aspect"])
    assert load(by_aspect, delimiter=";").summary == prepared("yelp").summary


def test_labels_are_human_only_as_far_as_people_corrected_or_checked_them(sheet):
    sheet[0] |= {"aspect": " Price", "sentiment": "NEUTRAL"}
    data = load(sheet)
    assert data.split("train")[0].plan.steps[0] == Step("price", "neutral")
    assert data.summary.labelled_by == "human and model"
    assert load([sheet[0], *({**row, "checked": "x"} for row in sheet[1:])]).summary.labelled_by == "human"


def test_a_sheet_is_never_overwritten(sheet):
    assert "may hold corrections" in refusal("data label yelp")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"aspect": "fod"}, "line 3: Unknown aspect 'fod'. Did you mean 'food'"),
        ({"sentiment": ""}, "line 3: Unknown sentiment ''"),
        ({"sentence": "1"}, "line 3: sentence 1 of the review"),
        ({"split": "test"}, "line 3: the split differs"),
    ],
)
def test_faults_name_the_line(sheet, change, message):
    sheet[1] |= change
    with pytest.raises(Exception, match=message):
        load(sheet)
