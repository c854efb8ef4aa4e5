"""Two-layer checkpoints in folders, and the sentence task's systems built on them."""

from functools import cache

import torch
from random_backbones import write_backbone

from bench.datasets.demo import Demo
from bench.phrases import located
from bench.registry import SYSTEMS
from corpora import workspace

SIZES = {
    "gpt2": {"n_embd": 32, "n_layer": 2, "n_head": 2, "initializer_range": 0.3},
    "t5": {"d_model": 32, "d_kv": 8, "d_ff": 32, "num_layers": 2, "num_heads": 2},
    "bert": {
        "hidden_size": 32,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "intermediate_size": 32,
        "initializer_range": 0.3,
    },
}
KINDS = {
    "alsecond": "gpt2",
    "pplm": "gpt2",
    "t5": "t5",
    "unilm": "bert",
    "unilm-v2": "bert",
    "bert-gen": "bert",
}


@cache
def sentences():
    splits = Demo("demo", Demo.config_class()(seed=0, labelled=16, pool=0), None).read("sentence")
    return list(map(located, splits.train))


def plans():
    return [example.plan for example in sentences()]


def write_backbones(folder):
    texts = [*(example.text for example in sentences()), "generate a sentence with is , ."]
    return {kind: write_backbone(kind, folder / kind, texts, vocab_size=1, **SIZES[kind]) for kind in SIZES}


def system(name, backbones, *assignments):
    settings = [f"backbone={backbones[KINDS[name]]}", *assignments]
    made = SYSTEMS.create(name, workspace("demo", *(f"systems.{name}.{one}" for one in settings)))
    made.task, made.seed = "sentence", 0
    return made


def network(name, backbones, *assignments, device="cpu"):
    """Whatever starts at zero or at the identity is shaken, so that no term can hide."""
    made = system(name, backbones, *assignments)
    built = made.build(made.new_pieces([]))
    torch.manual_seed(0)
    for key, parameter in built.named_parameters():
        if key.startswith(("queries", "distances")):
            parameter.data += 0.3 * torch.randn_like(parameter)
    return built.to(device).eval(), made.decoding
