"""The models and sentences that the transformer benchmarks run on, and their shared options."""

import argparse
import os
from functools import partial
from pathlib import Path

from timing import time_in_child

BACKBONES = {"alsecond": "gpt2", "pplm": "gpt2", "t5": "t5", "bert-gen": "bert"}


def options(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument(
        "--offline", action="store_true", help="random weights of the true size, and demo data"
    )
    parser.add_argument("--rounds", type=int, default=3)
    return parser


def system(name, given, *settings):
    """At the small preset, with every weight trained."""
    from bench.registry import SYSTEMS
    from bench.settings import Settings, parse_overrides
    from bench.workspace import Workspace

    settings = [*settings, *(["train_embeddings=true"] if name != "pplm" else [])]
    settings += [f"backbone={_random_backbone(BACKBONES[name])}"] if given.offline else []
    workspace = Workspace.open(Settings.load(overrides=parse_overrides(settings, name)), given.device)
    made = SYSTEMS.create(name, workspace)
    made.task, made.seed = "sentence", 0
    return made


def sentences(offline):
    """ASTE's training split or, offline, as many of the demo's."""
    from bench.phrases import located
    from bench.runner import load_data
    from bench.settings import Settings, parse_overrides
    from bench.workspace import Workspace

    workspace = Workspace.open(Settings.load(overrides=parse_overrides(["datasets.demo.labelled=2540"])))
    return list(map(located, load_data(workspace, "demo" if offline else "aste", "sentence").split("train")))


def _random_backbone(kind):
    from random_backbones import write_backbone

    from bench.store import Store

    store = Store(Path(os.environ.get("BENCH_CACHE") or "~/.cache/aspect-bench").expanduser())
    texts = [*(example.text for example in sentences(True)), "generate a sentence with is , ."]
    return store.get("perf", {"kind": kind}, lambda folder: write_backbone(kind, folder, texts)).folder


def training_rivals(plain, device):
    """`plain` takes whether to use bf16. A CPU without bf16 need only be no slower than the plain loop."""
    fp32, bf16 = partial(plain, False), {"plain bf16, fused optimiser": (partial(plain, True), 2)}
    if device == "cuda":
        return bf16
    return {"plain fp32": (fp32, 4), **bf16} if time_in_child(_has_bf16).result else {"plain fp32": (fp32, 1)}


def _has_bf16():
    from bench.hardware import Hardware

    return Hardware.probe("cpu").precision == "bf16"
