"""What earlier releases stored still opens whole. scripts/write_fixtures.py wrote it."""

import json
import shutil
from pathlib import Path

import pytest

from bench import Plan, Step
from bench.fitting import generate
from bench.outputs import outputs_file, read_texts
from bench.records import read_record
from bench.registry import SYSTEMS
from bench.settings import Settings
from bench.workspace import Workspace
from commands import bench, bench_json

RELEASES = sorted((Path(__file__).parent / "fixtures").iterdir())
RUNS = [run for release in RELEASES for run in sorted(release.iterdir())]

each_run = pytest.mark.parametrize("run", RUNS, ids=lambda run: f"{run.parent.name}-{run.name}")


def holds(opened, stored):
    """Later releases may add fields."""
    if isinstance(stored, dict):
        return all(key in opened and holds(opened[key], value) for key, value in stored.items())
    return opened == stored


def lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


@each_run
def test_a_record_and_its_outputs_open_whole(run):
    record = read_record(run)
    assert holds(record.model_dump(mode="json"), json.loads((run / "record.json").read_bytes()))
    for model in record.models:
        texts = read_texts(path := outputs_file(run, model))
        assert texts.ids == [line["id"] for line in lines(path)]
        assert [output.text for output in texts.outputs] == [line["text"] for line in lines(path)]


@each_run
def test_weights_load_and_write_what_they_wrote(run):
    record = read_record(run)
    settings = Settings.load(preset="smoke", overrides={"systems": {record.system: record.settings}})
    system = SYSTEMS.create(record.system, Workspace.open(settings, "cpu").on("demo"))
    system.task, system.seed = record.data.task, record.seed
    system.load(run / "weights")
    for model in record.models:
        stored = lines(outputs_file(run, model))
        plans = [
            Plan(s["id"], tuple(Step(**step) for step in s["steps"]), s["user"], s["item"], s["rating"])
            for s in stored
        ]
        written = generate(system, plans, model)
        # Another CPU's rounding may turn one close call.
        assert sum(new.text != old["text"] for new, old in zip(written, stored, strict=True)) <= 1
        assert len({output.text for output in written}) > 2


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_tables_and_the_report_show_them(release):
    shutil.copytree(release, "results/runs/demo")
    shown = [row["measured"].get("bleu-4") for n in "23" for row in bench_json(f"table {n} --dataset demo")]
    assert all(read_record(run).scores["bleu-4"].value in shown for run in release.iterdir())
    bench("report")
    assert "AlSeCond-G1" in Path("results/report.html").read_text("utf-8")
