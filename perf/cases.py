"""The models and texts that the benchmarks run on, and their shared options."""

import argparse
import shutil
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.phrases import located
from bench.registry import SYSTEMS
from bench.runner import load_data
from bench.settings import Settings, parse_overrides
from bench.workspace import Workspace

BACKBONES = {"alsecond": "gpt2", "pplm": "gpt2", "t5": "t5", "bert-gen": "bert"}
CORPORA = {"review": "yelp", "sentence": "aste"}
TUNING_SENTENCES = 400
EVERY_WEIGHT = "train_embeddings=true"


def options(description, timed=True):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--random-weights", action="store_true", help="of the true size, with no download")
    parser.add_argument("--demo-data", action="store_true", help="in place of ASTE and Yelp")
    if timed:
        parser.add_argument("--rounds", type=int, default=3)
    return parser


def system(name, given, *settings):
    """At the small preset."""
    if given.random_weights:
        settings = f"backbone={_random_backbone(BACKBONES[name], given)}", *settings
    made = SYSTEMS.create(name, _workspace(settings, name, given.device))
    made.task, made.seed = "sentence", 0
    return made


def data(task, given):
    """At the small preset. The demo has as many labelled texts as ASTE."""
    settings = ["datasets.demo.labelled=2540", *["labeller.encoders=['scratch']"] * given.random_weights]
    return load_data(_workspace(settings), "demo" if given.demo_data else CORPORA[task], task)


def sentences(given, split="train"):
    return list(map(located, data("sentence", given).split(split)))


def tuned_backbone(name, given):
    """A folder with the backbone after a brief fine-tuning, which teaches it where a sentence ends."""
    from bench.systems.transformer.finetuning import Finetuning
    from bench.training.loop import Trainer

    made = system(name, given, EVERY_WEIGHT, *["hint=false"] * (name == "alsecond"))
    training = made.config.pseudo_training.model_copy(update={"epochs": 1, "batch_size": 8})

    def build(folder):
        network, examples = made.build(made.new_pieces([])).to(given.device), sentences(given)
        with TemporaryDirectory() as scratch:
            trainer = Trainer(made.workspace.hardware, 0, Path(scratch))
            Finetuning(network, examples[:TUNING_SENTENCES], examples[-8:], trainer).train("tuning", training)
        shutil.copytree(made.backbone.folder, folder, dirs_exist_ok=True)
        (network.gpt2 if name == "alsecond" else network).model.save_pretrained(folder)

    recipe = {"tuned": made.backbone.revision, "on": TUNING_SENTENCES, **training.model_dump()}
    return made.workspace.store.get("perf", recipe, build).folder


def _workspace(settings=(), system=None, device="auto"):
    return Workspace.open(Settings.load(overrides=parse_overrides(settings, system)), device)


def _random_backbone(kind, given):
    from random_backbones import write_backbone

    texts = [*(example.text for example in sentences(given)), "generate a sentence with is , ."]
    recipe = {"kind": kind, "demo": given.demo_data}
    return _workspace().store.get("perf", recipe, partial(write_backbone, kind, texts=texts)).folder
