"""After any fault, the same command gives an unbroken run's scores."""

import errno
import multiprocessing
import os
import random
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from bench.records import read_records
from commands import bench, bench_json, in_child, invoke, refusal
from corpora import write

RUN = "run --system asrg --dataset demo --preset smoke --device cpu"
SMALLER = """
[presets.smoke]
datasets.demo = { labelled = 120, pool = 200 }
scoring.text = ["bleu-4", "rouge-l"]
"""
FEWER_EPOCHS = "systems.asrg.classifier_training.epochs = 2\njudge.training.epochs = 2\n"
KILLS = 20


@pytest.fixture(autouse=True)
def small_and_often_saved(empty_folder, monkeypatch):
    write("bench.toml", SMALLER)
    monkeypatch.setenv("BENCH_CHECKPOINT_SECONDS", "0.02")


def start(command=RUN):
    """Forked from a process that has imported the libraries, so that a kill falls in bench's own work."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["bench.cli", "torch._dynamo", "nltk", "sacrebleu", "rouge_score"])
    process = context.Process(target=in_child, args=(command, dict(os.environ)))
    process.start()
    return process


def finish(process):
    process.join(120)
    assert process.exitcode == 0


def scores():
    (record,) = read_records(Path("results")).values()
    return record.models, record.classifiers, record.references, record.findings


def start_afresh():
    for folder in ("cache", "results"):
        shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def unbroken():
    bench(RUN)
    return scores()


def stopped_at(pattern):
    """A run that is paused while a file of this pattern exists in its cache."""
    process = start()
    while True:
        assert process.is_alive()
        os.kill(process.pid, signal.SIGSTOP)
        time.sleep(0.002)
        if found := list(Path("cache").glob(pattern)):
            return process, found[0]
        os.kill(process.pid, signal.SIGCONT)
        time.sleep(0.005)


def cut_short(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def test_twenty_kills_at_random_moments():
    write("bench.toml", SMALLER.replace("pool = 200", "pool = 60") + FEWER_EPOCHS)
    finish(start("--help"))
    began = time.monotonic()
    finish(start())
    seconds, expected, moments = time.monotonic() - began, scores(), random.Random(0)
    kills, stages = 0, set()
    while kills < KILLS:
        start_afresh()
        process = start()
        process.join(moments.uniform(0, seconds))
        process.kill()
        process.join()
        kills += process.exitcode == -signal.SIGKILL
        stages |= {path.parent.name for path in Path("cache").glob("*/*.partial")}
        assert not read_records(Path("results")) or scores() == expected
        finish(start())
        assert scores() == expected
        assert [run["state"] for run in bench_json("list runs")] == ["finished"]
    assert "fit" in stages and len(stages) > 1


def test_a_second_process_on_one_run_waits_and_the_cache_is_not_freed_under_them(unbroken, capfd):
    start_afresh()
    first, _ = stopped_at("fit/*.partial/scratch/G1*.checkpoint")
    try:
        second = start()
        (run,) = bench_json("list runs")
        assert run["state"] == "running" and run["cache_bytes"] > 10_000
        assert "nothing was removed" in refusal("clean")
        second.join(1)
        assert second.is_alive()
    finally:
        os.kill(first.pid, signal.SIGCONT)
    finish(first)
    finish(second)
    assert scores() == unbroken


@pytest.mark.parametrize("name", ["G1*.checkpoint", "G0.safetensors"])
def test_a_truncated_checkpoint_costs_only_its_stage(unbroken, name):
    start_afresh()
    process, path = stopped_at(f"fit/*.partial/scratch/{name}")
    process.kill()
    process.join()
    assert [(run["state"], run["advice"]) for run in bench_json("list runs")] == [
        ("stopped", "Repeat its command.")
    ]
    cut_short(path)
    assert "is damaged, so its stage starts again" in invoke(RUN).stderr
    assert scores() == unbroken


def test_truncated_files_in_the_cache_and_the_results_are_made_again(unbroken):
    cut_short(next(Path("results").rglob("record.json")))
    assert "damaged. Repeat its run" in invoke("table 3 --dataset yelp").stderr
    assert [run["state"] for run in bench_json("list runs")] == ["unreadable"]
    bench(RUN)
    assert scores() == unbroken
    # A line-by-line file that is cut between two lines would still parse.
    for path in Path("cache").rglob("*.jsonl"):
        path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:-1]))
    for pattern in ("*/*/**/*.safetensors", "score/*/*.json", "hardware/*"):
        for path in Path("cache").glob(pattern):
            cut_short(path)
    bench(RUN)
    assert scores() == unbroken


@pytest.mark.parametrize("most_bytes", [100, 20_000, 300_000, 1_500_000])
def test_a_write_that_the_system_refuses_loses_nothing(unbroken, most_bytes):
    start_afresh()
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, before[1]))
    try:
        result = invoke(RUN)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert (
        result.exit_code == 2 and os.strerror(errno.EFBIG) in result.stderr and "Make room" in result.stderr
    )
    assert not read_records(Path("results"))
    bench(RUN)
    assert scores() == unbroken


def test_a_full_disk_loses_nothing(unbroken):
    start_afresh()
    Path("cache").mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", "cache"], capture_output=True
    ).returncode:
        pytest.skip("a small disk cannot be mounted here")
    try:
        assert "No space left on device" in refusal(RUN)
        subprocess.run(["mount", "-o", "remount,size=100m", "cache"], check=True)
        bench(RUN)
    finally:
        subprocess.run(["umount", "--lazy", "cache"], check=True)
    assert scores() == unbroken


def test_a_loss_that_turns_nan_is_never_saved_or_recorded(unbroken):
    from safetensors.torch import load_file

    assert "Lower its learning_rate" in refusal(f"{RUN} --set training.learning_rate=1e30")
    for path in Path("cache").glob("fit/*.partial/scratch/*"):
        assert all(t.isfinite().all() for name, t in load_file(path).items() if name.startswith("model/"))
    assert scores() == unbroken
    assert [run["state"] for run in bench_json("list runs")] == ["finished", "failed"]


def test_clean_frees_the_cache_and_touches_nothing_else(monkeypatch):
    monkeypatch.setenv("BENCH_CACHE", ".")  # the worst case: the cache shares its folder with all else
    others = [
        write(name, "mine") for name in ("data/yelp/reviews.json", "fit/notes.txt", f"replies/{'0' * 16}")
    ]
    bench(RUN)
    results = {path: path.read_bytes() for path in Path("results").rglob("*.json*")}
    assert "Would free" in bench("clean --dry-run") and bench_json("list runs")[0]["cache_bytes"] > 100_000
    bench("clean --keep-shared")
    assert [path.parts[0] for path in Path().rglob("*.safetensors")] == ["judge"]
    bench("clean")
    assert not list(Path().rglob("artefact.json")) and bench_json("list runs")[0]["cache_bytes"] == 0
    assert all(path.read_bytes() == content for path, content in results.items()) and len(results) == 4
    assert all(path.read_text() == "mine" for path in others)
