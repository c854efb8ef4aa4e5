import pytest

from bench.registry import SYSTEMS
from bench.settings import Settings
from commands import bench, invoke, refusal
from corpora import write

SOURCE = """
from bench import System

class Mine(System):
    tasks = ("review",)
    def fit(self, data, scratch):
        self.word = WORD
    def generate(self, plans):
        return OUTPUTS
    def save(self, folder):
        (folder / "word").write_text(self.word)
    def load(self, folder):
        self.word = LOADED
"""
RIGHT = {"WORD": "'good'", "OUTPUTS": "[self.word for _ in plans]", "LOADED": "(folder / 'word').read_text()"}


@pytest.mark.parametrize(
    ("fault", "rules"),
    [
        ({}, []),
        ({"OUTPUTS": "['good']"}, ["one output for each plan"]),
        ({"WORD": "str(hash('a plan'))"}, ["same seed"]),
        ({"OUTPUTS": "list(map(str, range(len(plans))))"}, ["reverse order", "one plan at a time"]),
        ({"LOADED": "missing"}, ["save and load: NameError"]),
    ],
)
def test_each_breach_is_found(fault, rules, monkeypatch):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    source = SOURCE
    for mark, code in (RIGHT | fault).items():
        source = source.replace(mark, code)
    write("mine.py", source)
    result = invoke("check mine.py:Mine")
    failures = [line for line in result.stdout.splitlines() if line.startswith("FAIL")]
    assert result.exit_code == bool(rules)
    assert all(rule in line for rule, line in zip(rules, failures, strict=True))


QUICK = """
datasets.demo = { labelled = 48, pool = 40 }
recurrent.training.epochs = 1
extractor.training.epochs = 1
transformer = { curve_plans = 2, training.epochs = 1, decoding.max_tokens = 8 }
systems.t5 = { review_training.epochs = 1, decoding.review.max_tokens = 8 }
systems.gc2s.decoding.max_tokens = 30
systems.attr2seq.decoding.max_tokens = 30
"""


# These run no code that the others do not, and each check costs a new process.
ALIKE = ("asrg-nocf", "alsecond-no-loss", "t5-large", "bert-gen")


@pytest.mark.parametrize(
    "name", [name for name in SYSTEMS.names(Settings.load().packaged()) if name not in ALIKE]
)
def test_every_built_in_system_passes(name):
    write("bench.toml", QUICK)
    assert "All passed" in bench(f"check {name} --device cpu")


@pytest.mark.parametrize(
    ("name", "message"), [("../up", "lower-case"), ("asrg", "already"), ("taken", "exists")]
)
def test_a_scaffold_overwrites_nothing(name, message):
    write("taken/notes.txt", "mine")
    assert message in refusal(f"new-system {name}")
