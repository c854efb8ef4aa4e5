"""The records that come with bench, and the docs that are written from them."""

import json
import re

import pytest
import reference

from bench.records import read_records
from commands import bench_json


@pytest.fixture(scope="module")
def records():
    return read_records(reference.REFERENCE)


def texts(value):
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from texts(part)
    elif isinstance(value, str):
        yield value


def test_the_docs_show_what_the_records_hold(records):
    for page in reference.PAGES:
        text = page.read_text("utf-8")
        assert reference.rewritten(text, records) == text, "Run scripts/reference.py."


def test_they_hold_no_review_text_and_no_path(records):
    files = [path for path in reference.REFERENCE.rglob("*") if path.is_file()]
    assert files and {path.parent for path in files} == set(records) and len(files) == len(records)
    for text in {text for path in files for text in texts(json.loads(path.read_bytes()))}:
        assert len(text.split()) <= 5 and not re.match(r"[/~]", text), text


def test_a_fresh_checkout_prints_both_papers_table_3(monkeypatch):
    monkeypatch.setenv("BENCH_RESULTS", str(reference.REFERENCE))
    measured = {
        (row["dataset"], row["system"].split()[0]) for row in bench_json("table 3") if row["measured"]
    }
    assert {("yelp", "ASRG-G2"), ("ratebeer", "ASRG-G2"), ("aste", "AlSeCond-G1"), ("aste", "T5")} <= measured
