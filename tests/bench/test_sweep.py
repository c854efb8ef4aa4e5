import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
import submitit  # noqa: F401 (inside a command, its reset of logging closes the stream of pytest)

from bench.records import read_records
from bench.sweep.local import share
from commands import bench, bench_json, invoke, refusal
from corpora import write

SMOKE = "--preset smoke --datasets demo"
SYSTEMS = """
import os, signal
from pathlib import Path
from bench import Metric, Score, System

def log(event):
    with Path("log").open("a") as file:
        print(event, file=file)

class Fine(System):
    def build_shared(self):
        log("prepare")
    def fit(self, data, scratch):
        log("fit")
        print("a stray line")
    def generate(self, plans):
        return [f"the food was good {self.seed}." for plan in plans]

class Buggy(Fine):
    def fit(self, data, scratch):
        1 / 0

class Killed(Fine):
    def fit(self, data, scratch):
        os.kill(os.getpid(), signal.SIGKILL)

class Judged(Metric):
    def prepare(self, data):
        self.workspace.store.get("judge", {}, lambda folder: log("judge"))
    def score(self, sample):
        return Score.mean([1.0] * len(sample.outputs), "judged")
"""


@pytest.fixture
def own_systems():
    write("mine.py", SYSTEMS)
    tables = [f'[systems.{name.lower()}]\nplugin = "mine.py:{name}"' for name in ("Fine", "Buggy", "Killed")]
    write("bench.toml", "\n".join([*tables, '[metrics.judged]\nplugin = "mine.py:Judged"']))


def states(command):
    return [
        (row["system"], row["seed"], row["state"]) for row in json.loads(invoke(f"{command} --json").stdout)
    ]


def test_shared_stages_come_first_and_once_and_a_repeat_costs_nothing(own_systems, capfd):
    command = f"sweep {SMOKE} --systems fine --seeds 0-1 --metrics judged --jobs 2"
    assert states(f"{command} --dry-run") == [("fine", 0, "left"), ("fine", 1, "left")]
    assert not Path("log").exists() and not read_records(Path("results"))
    assert states(command) == [("fine", 0, "finished"), ("fine", 1, "finished")]
    assert Path("log").read_text().split() == ["judge", "prepare", "fit", "fit"]
    assert capfd.readouterr().out == ""
    write("log", "")
    assert [state for *_, state in states(f"{command} --seeds 2 --dry-run")] == ["cached", "cached", "left"]
    shutil.rmtree("results")
    assert [state for *_, state in states(command)] == ["cached", "cached"]
    assert len(read_records(Path("results"))) == 2
    bench("clean")
    assert [state for *_, state in states(command)] == ["finished", "finished"]
    assert Path("log").read_text() == ""


def test_a_failed_run_stops_no_other_and_the_status_tells(own_systems):
    result = invoke(f"sweep {SMOKE},yelp --systems buggy,killed,fine --metrics bleu-1 --jobs 2 --json")
    found = {(row["system"], row["dataset"]): row for row in json.loads(result.stdout)}
    assert result.exit_code == 1
    assert [key for key, row in found.items() if row["state"] != "failed"] == [("fine", "demo")]
    assert "status -9" in found["killed", "demo"]["detail"]
    assert "data/yelp" in found["fine", "yelp"]["detail"]
    message, log = found["buggy", "demo"]["detail"].split("\nIts log is ")
    assert message == "ZeroDivisionError: division by zero" and "1 / 0" in Path(log).read_text()
    listed = {run["name"]: run["state"] for run in bench_json("list runs")}
    assert listed == {"fine": "finished", "buggy": "failed", "killed": "stopped"}


def test_a_suite_is_narrowed_by_lists_and_skips_pairs_of_different_tasks():
    def planned(options):
        rows = bench_json(f"sweep {options} --dry-run")
        return [f"{row['system']} {row['dataset']} {row['protocol']} {row['seed']}" for row in rows]

    assert planned("alsecond-paper --systems alsecond --datasets aste") == [
        "alsecond aste fair 0",
        "alsecond aste paper 0",
        "alsecond aste fair 1",
        "alsecond aste fair 2",
    ]
    assert planned("asrg-paper --system asrg --dataset yelp --seed 7") == ["asrg yelp fair 7"]
    assert planned("--systems asrg,pplm --datasets yelp,aste") == ["asrg yelp fair 0", "pplm aste fair 0"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("asrg-papr", "Did you mean 'asrg-paper'"),
        ("asrg-paper --systems pplm", "Unknown system of asrg-paper"),
        ("--systems asrg", "give both --systems and --datasets"),
        ("--systems lookup,asgr --datasets demo", "Did you mean 'asrg'"),
        ("--systems asrg --datasets aste", "does not do the sentence task"),
        ("--systems asrg --datasets demo --set systems.asrg.bta=1", "Did you mean 'beta'"),
        ("--systems asrg --datasets demo --seeds 3-1", "neither a number nor a range"),
        ("--systems asrg,c2f --datasets demo --seeds 0-9000", "up to 10,000 runs"),
        ("mine --set suites.mine.system=[]", "Did you mean 'systems'"),
    ],
)
def test_a_faulty_sweep_is_refused_before_any_work(options, message):
    assert message in refusal(f"sweep {options}")
    assert not Path("results").exists()


def test_jobs_share_the_threads_and_take_a_gpu_each():
    assert share(3, 2, []) == [{"OMP_NUM_THREADS": "1"}] * 3
    assert share(2, 16, ["4", "7"]) == [{"OMP_NUM_THREADS": "8", "CUDA_VISIBLE_DEVICES": gpu} for gpu in "47"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    if not (all(map(shutil.which, ("slurmctld", "slurmd", "munged", "sbatch"))) and os.getuid() == 0):
        pytest.skip("a test cluster needs root, and slurmctld, slurmd, slurm-client and munge")
    script, folder = Path(__file__).parents[2] / "scripts/slurm.sh", tmp_path_factory.mktemp("slurm")
    subprocess.run([script, "start", folder], check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        yield folder
    subprocess.run([script, "stop", folder], check=True)


def slurm(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def wait_for(find):
    deadline = time.monotonic() + 120
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def test_a_sweep_scores_the_same_serially_in_two_jobs_and_on_slurm_with_requeues(cluster, monkeypatch):
    write("bench.toml", "[presets.smoke]\ndatasets.demo = { labelled = 120, pool = 400 }")
    command = f"sweep {SMOKE} --systems asrg,lookup --device cpu --metrics bleu-4,rouge-l,sentiment-acc"
    scores = []

    def work_in(name):
        monkeypatch.setenv("BENCH_CACHE", f"{name}/cache")
        monkeypatch.setenv("BENCH_RESULTS", f"{name}/results")

    def note_scores(name):
        scores.append(
            {r.system: (r.models, r.classifiers) for r in read_records(Path(name, "results")).values()}
        )

    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    for jobs in "12":
        work_in(jobs)
        bench(f"{command} --jobs {jobs}")
        note_scores(jobs)

    def checkpoint_of(stage):
        return list(Path("slurm/cache").glob(f"fit/*.partial/scratch/{stage}*.checkpoint"))

    def hold_at(stage):
        """Stops the job in mid-training, so that it cannot finish before Slurm acts."""
        wait_for(lambda: checkpoint_of(stage) or sweep.poll() is not None)
        assert sweep.poll() is None, (cluster / "slurmd.log").read_text()
        job = next(line.split()[0] for line in slurm("squeue", "-ho", "%i %j").splitlines() if "asrg" in line)
        slurm("scancel", "--signal=STOP", job)
        return job

    def restart(job):
        wait_for(lambda: slurm("squeue", "-hj", job, "-o", "%T").strip() == "PENDING")
        # Left alone it waits two minutes. But a node will not launch a job in the second that it killed it.
        slurm("scontrol", "update", f"JobId={job}", "StartTime=now+2")

    work_in("slurm")
    monkeypatch.setenv("BENCH_CHECKPOINT_SECONDS", "0.02")
    with subprocess.Popen([sys.executable, "-m", "bench", *command.split(), "--slurm"]) as sweep:
        try:
            job = hold_at("G1")
            slurm("scancel", "--signal=USR2", job)  # the warning before a time limit
            slurm("scancel", "--signal=CONT", job)
            restart(job)
            hold_at("G2")
            slurm("sbatch", "--partition=urgent", "--cpus-per-task=8", "--output=/dev/null", "--wrap=true")
            restart(job)
            assert sweep.wait(120) == 0
        finally:
            sweep.kill()
    note_scores("slurm")
    log = next(Path("slurm/results/logs").glob("*asrg*/*.out")).read_text()
    assert "G1: resuming at step" in log and "DUE TO PREEMPTION" in log, log
    assert log.count("Starting with JobEnvironment") == 3, log
    assert set(scores[0]) == {"asrg", "lookup"} and scores[0] == scores[1] == scores[2]
    assert [state for *_, state in states(f"{command} --slurm --dry-run")] == ["cached", "cached"]


def test_failures_on_slurm_are_reported(cluster, own_systems):
    command = f"sweep {SMOKE},yelp --systems buggy,killed --metrics bleu-1 --slurm --json"
    result = invoke(command)
    details = {(row["system"], row["dataset"]): row["detail"] for row in json.loads(result.stdout)}
    assert result.exit_code == 1
    assert "ZeroDivisionError" in details["buggy", "demo"]
    assert "ended without a result" in details["killed", "demo"]
    assert "data/yelp" in details["buggy", "yelp"]
    assert "invalid partition" in refusal(f"{command} --set slurm.partition=nowhere").lower()
    assert "partiton" in refusal(f"{command} --set slurm.partiton=main")
