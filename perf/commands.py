"""Every command and system as users call them, on a demo corpus of an unused seed and on ten times as much.

Nothing is cached at the start. A growth above ten means that time rises faster than the input.
"""

import argparse
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

SCALES = 1, 10
SYSTEMS = {
    "review": ["template", "lookup", "asrg", "gc2s", "attr2seq", "c2f", "hrgm"],
    "sentence": ["template", "alsecond", "pplm", "t5", "unilm", "bert-gen", "llm"],
}
LABELLED = {"smoke": 600, "small": 60}  # texts in the smaller corpus; its pool has twice as many
SETTINGS = """
[presets.{preset}]
data.max_pool = {pool}
datasets.demo = {{ seed = 17, labelled = {labelled}, pool = {pool} }}
transformer.pseudo_labels.sentences = {pool}
"""


def commands(chosen, preset):
    yield from ("--help", "list", f"data prepare demo {preset}", f"data audit demo {preset}")
    for task, systems in SYSTEMS.items():
        for system in systems:
            if system in ("template", "lookup") or system in (chosen or systems):
                yield f"run --system {system} --task {task} --dataset demo {preset}"
    yield f"data export demo --split train --task review {preset} > texts.jsonl"
    yield "score --outputs texts.jsonl --references texts.jsonl"
    yield f"generate --system lookup --task review --dataset demo {preset} food=positive"
    yield from (f"{command} {preset}" for command in ("table 3", "compare lookup template", "report"))
    yield f"human export --dataset demo {preset}"


def measure(command, folder):
    """Seconds, and the peak in megabytes."""
    arguments, _, output = command.partition(" > ")
    places = {"BENCH_CACHE": str(folder / "cache"), "BENCH_RESULTS": str(folder / "results")}
    with (folder / (output or "printed")).open("w") as printed, (folder / "said").open("w") as said:
        start = time.perf_counter()
        process = subprocess.Popen(
            [Path(sys.executable).with_name("bench"), *shlex.split(arguments)],
            cwd=folder,
            env=os.environ | places,
            stdout=printed,
            stderr=said,
        )
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"bench {command} failed:\n{(folder / 'said').read_text()}")
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("systems", nargs="*", help="only these, beside the two controls")
    parser.add_argument("--preset", choices=list(LABELLED), default="smoke")
    given = parser.parse_args()
    option = f"--preset {given.preset}"
    with TemporaryDirectory() as parent:
        folders = [Path(parent, str(scale)) for scale in SCALES]
        for scale, folder in zip(SCALES, folders, strict=True):
            folder.mkdir()
            labelled = LABELLED[given.preset] * scale
            settings = SETTINGS.format(preset=given.preset, labelled=labelled, pool=2 * labelled)
            (folder / "bench.toml").write_text(settings)
        for command in commands(given.systems, option):
            (small, _), (large, peak) = (measure(command, folder) for folder in folders)
            name = command.replace(f" {option}", "").replace(" --dataset demo", "")
            print(f"{name:<62}{small:6.1f} s{large:7.1f} s{large / small:6.1f}x{peak:7,.0f} MB", flush=True)


if __name__ == "__main__":
    main()
