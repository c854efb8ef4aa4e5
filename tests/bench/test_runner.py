import json
import subprocess
import sys
from pathlib import Path

import pytest

from bench.records import read_record
from commands import bench, bench_json, invoke, refusal, values
from corpora import all_reviews, write, write_yelp, yelp_review

PLUGIN = '''
from pathlib import Path
from bench import Config, System

class Decoding(Config):
    repeats: int = 1

class Settings(Config):
    decoding: Decoding = Decoding()

def log(event):
    with Path("log").open("a") as file:
        print(event, file=file)

class Mine(System):
    """Says one thing."""
    config: Settings

    def fit(self, data, scratch):
        log("fit")
        self.text = "the food was good."

    def save(self, folder):
        (folder / "text").write_text(self.text)

    def load(self, folder):
        self.text = (folder / "text").read_text()

    def generate(self, plans):
        log("generate")
        return [" ".join([self.text] * self.config.decoding.repeats) for plan in plans]
'''
RUN = "run --system mine.py:Mine --dataset demo --preset smoke --metrics bleu-1"


def work_of(command):
    log = write("log", "")
    bench(command)
    return log.read_text().split()


def test_only_what_changed_is_done_again():
    write("mine.py", PLUGIN)
    assert work_of(RUN) == ["fit", "generate"]
    assert work_of(RUN) == []
    assert work_of(RUN + ",rouge-l") == []
    assert work_of(RUN + " --set decoding.repeats=2") == ["generate"]
    assert work_of(RUN + " --seed 1") == ["fit", "generate"]
    write("mine.py", "# A comment\n" + PLUGIN.replace("Says one thing.", "Other words."))
    assert work_of(RUN) == []
    write("mine.py", PLUGIN.replace("good", "fine"))
    assert work_of(RUN) == ["fit", "generate"]


def test_an_edit_to_a_module_that_the_plugin_imports_counts(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    write("my_package/__init__.py", "")
    write("my_package/system.py", PLUGIN + "\n    def unused(self):\n        from .words import GOOD\n")
    write("my_package/words.py", "GOOD = 1")
    write("bench.toml", '[systems.mine]\nplugin = "my_package.system:Mine"')
    command = RUN.replace("mine.py:Mine", "mine")
    assert (work_of(command), work_of(command)) == (["fit", "generate"], [])
    write("my_package/words.py", "GOOD = 2")
    assert work_of(command) == ["fit", "generate"]


def test_one_changed_row_under_the_same_file_name_trains_again():
    write("mine.py", PLUGIN)
    command = RUN.replace("demo", "yelp")
    for text in ("It was good.", "It was poor."):
        write_yelp([yelp_review(all_reviews()[0], review_id="extra", text=text)])
        assert (work_of(command), work_of(command)) == (["fit", "generate"], [])


def test_a_system_that_stores_nothing_is_fitted_again_before_it_generates():
    write("mine.py", PLUGIN.replace("def save", "def _save").replace("def load", "def _load"))
    assert work_of(RUN) == ["fit", "generate"]
    assert work_of(RUN + " --set decoding.repeats=2") == ["fit", "generate"]


def test_a_system_that_does_not_use_the_plan_never_sees_it():
    source = (
        "from bench import System\nclass Mine(System):\n    uses_plan = {}\n    def generate(self, plans):\n"
    )
    for uses_plan in (True, False):
        write(
            "mine.py",
            source.format(uses_plan) + "        return ['word ' * len(plan.steps) for plan in plans]",
        )
        assert (values(bench_json(RUN))["length"] > 0) == uses_plan


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (PLUGIN.replace("for plan in plans]", "for plan in plans[1:]]"), "for each of the 150 plans"),
        (PLUGIN.replace("def generate", "def write"), "must define generate"),
        ("import nothing_of_the_kind", "ModuleNotFoundError"),
        ("class Mine: ...", "subclass of bench.System"),
    ],
    ids=["too few", "abstract", "import", "not a system"],
)
def test_a_faulty_plugin_is_named_and_harms_no_other(source, message):
    write("mine.py", source)
    write("bench.toml", '[systems.mine]\nplugin = "mine.py:Mine"')
    assert message in refusal(RUN)
    assert bench_json(RUN.replace("mine.py:Mine", "template"))["system"] == "template"


def test_entry_points_register_plugins(monkeypatch, tmp_path):
    write("site/installed_system.py", PLUGIN)
    write("site/mine-1.dist-info/METADATA", "Name: mine\nVersion: 1")
    points = "[bench.systems]\nmine = installed_system:Mine\nlookup = installed_system:Mine"
    write("site/mine-1.dist-info/entry_points.txt", points)
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert work_of(RUN.replace("mine.py:Mine", "mine")) == ["fit", "generate"]
    assert "Two systems are named 'lookup'" in refusal(RUN.replace("mine.py:Mine", "lookup"))


def test_a_system_and_a_task_that_do_not_fit_are_refused_with_those_that_do():
    message = refusal("run --system asrg --dataset demo --task sentence")
    assert "Systems that do: alsecond, " in message and "gc2s" not in message
    assert "Datasets for asrg: demo, yelp" in message


def test_a_record_holds_no_text_and_a_newer_format_is_not_misread():
    path = Path(bench_json("run --system lookup --dataset demo --preset smoke")["record"])
    first = json.loads(path.with_name("outputs.jsonl").read_text().splitlines()[0])
    assert first["sentences"][0] not in path.read_text()
    assert len(read_record(path.parent).scores["rouge-l"].counts) == 150
    path.write_text(path.read_text().replace('"format":1', '"format":99'))
    assert "newer bench" in invoke("table 3").stderr


def test_asrg_end_to_end(device):
    options = f"--system asrg --dataset demo --preset smoke --device {device}"
    assert "not trained" in refusal(f"generate {options} food=positive")
    result = bench_json(f"run {options} --metrics bleu-4")
    assert list(result["models"]) == ["G0", "G1", "G2"]
    assert result["scores"] == result["models"]["G2"]
    assert values(result)["bleu-4"] > result["models"]["G0"]["bleu-4"]["value"]
    assert [row["system"] for row in bench_json("table 7 --dataset demo")] == ["ASRG-C0", "ASRG-C1"]
    assert bench(f"generate {options} food=positive") != bench(f"generate {options} Service=negative")
    assert "Did you mean 'service'" in refusal(f"generate {options} servis=negative")


@pytest.mark.parametrize(
    "command",
    [
        "--help",
        "list",
        "table 3",
        "score --outputs a.txt --references a.txt",
        RUN.replace("mine.py:Mine", "lookup"),
    ],
)
def test_light_commands_and_finished_runs_never_import_torch(command):
    write("a.txt", "the soup was cold")
    bench(command)
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "bench", *command.split()], capture_output=True, text=True
    )
    assert result.returncode == 0
    assert " bench.cli\n" in result.stderr
    assert " torch\n" not in result.stderr


def test_smoke_fails_when_a_score_leaves_its_band():
    assert "All passed" in bench("smoke --system pplm")
    result = invoke("smoke --system pplm --set smoke.pplm.sentence.bleu-4=[90,100]")
    assert (result.exit_code, result.stdout.count("FAIL")) == (1, 1)
