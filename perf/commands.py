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
SETTINGS = """
[presets.smoke]
data.max_pool = {pool}
datasets.demo = {{ seed = 17, labelled = {labelled}, pool = {pool} }}
transformer.pseudo_labels.sentences = {pool}
"""
SMOKE = "--preset smoke"


def commands(chosen):
    yield from ("--help", "list", f"data prepare demo {SMOKE}", f"data audit demo {SMOKE}")
    for task, systems in SYSTEMS.items():
        for system in systems:
            if system in ("template", "lookup") or system in (chosen or systems):
                yield f"run --system {system} --task {task} --dataset demo {SMOKE}"
    yield f"data export demo --split train --task review {SMOKE} > texts.jsonl"
    yield "score --outputs texts.jsonl --references texts.jsonl"
    yield f"generate --system lookup --task review --dataset demo {SMOKE} food=positive"
    yield from (f"{command} {SMOKE}" for command in ("table 3", "compare lookup template", "report"))
    yield f"human export --dataset demo {SMOKE}"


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
    chosen = parser.parse_args().systems
    with TemporaryDirectory() as parent:
        folders = [Path(parent, str(scale)) for scale in SCALES]
        for scale, folder in zip(SCALES, folders, strict=True):
            folder.mkdir()
            (folder / "bench.toml").write_text(SETTINGS.format(labelled=600 * scale, pool=1000 * scale))
        for command in commands(chosen):
            (small, _), (large, peak) = (measure(command, folder) for folder in folders)
            name = command.replace(f" {SMOKE}", "").replace(" --dataset demo", "")
            print(f"{name:<62}{small:6.1f} s{large:7.1f} s{large / small:6.1f}x{peak:7,.0f} MB", flush=True)


if __name__ == "__main__":
    main()
