"""The models and sentences that the transformer benchmarks run on, and their shared options."""

import argparse
import os
import shutil
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import time_in_child

BACKBONES = {"alsecond": "gpt2", "pplm": "gpt2", "t5": "t5", "bert-gen": "bert"}
TUNING_SENTENCES = 400
RIVALS_DROPOUT = "dropout=0.1"  # the plain loops take it from the backbones' own settings


def options(description, timed=True):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument(
        "--offline", action="store_true", help="random weights of the true size, and demo data"
    )
    if timed:
        parser.add_argument("--rounds", type=int, default=3)
    return parser


def system(name, given, *settings):
    """At the small preset, with every weight trained."""
    from bench.registry import SYSTEMS
    from bench.settings import Settings, parse_overrides
    from bench.workspace import Workspace

    settings = [*settings, *(["train_embeddings=true"] if name != "pplm" else [])]
    if given.offline:
        settings.insert(0, f"backbone={_random_backbone(BACKBONES[name])}")
    workspace = Workspace.open(Settings.load(overrides=parse_overrides(settings, name)), given.device)
    made = SYSTEMS.create(name, workspace)
    made.task, made.seed = "sentence", 0
    return made


def sentences(offline, split="train"):
    """ASTE's or, offline, as many of the demo's."""
    from bench.phrases import located
    from bench.runner import load_data
    from bench.settings import Settings, parse_overrides
    from bench.workspace import Workspace

    workspace = Workspace.open(Settings.load(overrides=parse_overrides(["datasets.demo.labelled=2540"])))
    return list(map(located, load_data(workspace, "demo" if offline else "aste", "sentence").split(split)))


def tuned_backbone(name, given):
    """A folder with the backbone after a brief fine-tuning, which teaches it where a sentence ends."""
    from bench.process import tune_process

    tune_process()
    from bench.systems.transformer.finetuning import Finetuning
    from bench.training.loop import Trainer

    made = system(name, given, *["hint=false"] * (name == "alsecond"))
    training = made.config.pseudo_training.model_copy(update={"epochs": 1, "batch_size": 8})

    def build(folder):
        network, examples = made.build(made.new_pieces([])).to(given.device), sentences(given.offline)
        with TemporaryDirectory() as scratch:
            trainer = Trainer(made.workspace.hardware, 0, Path(scratch))
            Finetuning(network, examples[:TUNING_SENTENCES], examples[-8:], trainer).train("tuning", training)
        shutil.copytree(made.backbone.folder, folder, dirs_exist_ok=True)
        (network.gpt2 if name == "alsecond" else network).model.save_pretrained(folder)

    recipe = {"tuned": made.backbone.revision, "on": TUNING_SENTENCES, **training.model_dump()}
    return _store().get("perf", recipe, build).folder


def _store():
    from bench.store import Store

    return Store(Path(os.environ.get("BENCH_CACHE") or "~/.cache/aspect-bench").expanduser())


def _random_backbone(kind):
    from random_backbones import write_backbone

    texts = [*(example.text for example in sentences(True)), "generate a sentence with is , ."]
    return _store().get("perf", {"kind": kind}, lambda folder: write_backbone(kind, folder, texts)).folder


def training_rivals(plain, device):
    """`plain` takes whether to use bf16. A CPU without bf16 need only be no slower than the plain loop."""
    fp32, bf16 = partial(plain, False), {"plain bf16, fused optimiser": (partial(plain, True), 2)}
    if device == "cuda":
        return bf16
    return {"plain fp32": (fp32, 4), **bf16} if time_in_child(_has_bf16).result else {"plain fp32": (fp32, 1)}


def _has_bf16():
    from bench.hardware import Hardware

    return Hardware.probe("cpu").precision == "bf16"
