"""Loads BERT's and UniLM's checkpoints into transformers' BERT, which has no class for UniLM."""

import re
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from tokenizers.implementations.bert_wordpiece import BertWordPieceTokenizer
from torch import Tensor
from transformers import BertConfig, BertForMaskedLM

from bench import UserError
from bench.errors import first_few
from bench.pieces import Pieces
from bench.pretrained import weights_file
from bench.store import read_json

_SIZES = ("vocab_size", "hidden_size", "num_hidden_layers", "num_attention_heads", "intermediate_size")
_OTHER_SETTINGS = ("max_position_embeddings", "type_vocab_size", "layer_norm_eps")
_TIED = ("cls.predictions.decoder.weight", "cls.predictions.decoder.bias")


def load_bert(folder: Path) -> tuple[Any, Tensor | None, int]:
    """The model; the relative bias [buckets, heads], if the checkpoint has one; and its largest distance."""
    settings, weights = read_json(folder / "config.json"), convert(_read_weights(folder))
    if not all(key in settings for key in _SIZES):
        raise UserError(f"{folder} holds neither a BERT nor a UniLM checkpoint.")
    if settings.get("type_vocab_size") == 6:
        settings.setdefault("layer_norm_eps", 1e-5)  # UniLM v1 has it in its code
    model = BertForMaskedLM(
        BertConfig(**{key: settings[key] for key in _SIZES + _OTHER_SETTINGS if key in settings})
    )
    if missing := [
        key for key in model.load_state_dict(weights, strict=False).missing_keys if key not in _TIED
    ]:
        raise UserError(
            f"{folder} is not a whole BERT or UniLM checkpoint. It lacks {first_few(missing, 3)}."
        )
    bias = next((table.T for key, table in weights.items() if key.endswith("rel_pos_bias.weight")), None)
    return model, bias, settings.get("max_rel_pos") or 128


def convert(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """Old names for layer norms become today's, and UniLM v2's one query-key-value layer becomes three."""
    converted: dict[str, Tensor] = {}
    for key, tensor in weights.items():
        key = re.sub(r"\.gamma$", ".weight", re.sub(r"\.beta$", ".bias", key))
        if (stem := key.removesuffix("qkv_linear.weight")) != key:
            query, value = (weights[f"{stem}{letter}_bias"].flatten() for letter in "qv")
            biases = {"query": query, "key": torch.zeros_like(query), "value": value}
            for (name, bias), matrix in zip(biases.items(), tensor.chunk(3), strict=True):
                converted |= {f"{stem}{name}.weight": matrix, f"{stem}{name}.bias": bias}
        else:
            converted[key] = tensor
    return converted


def word_pieces(folder: Path) -> Pieces:
    """From vocab.txt alone, which is all that UniLM's checkpoints have."""
    if not (path := folder / "vocab.txt").exists():
        raise UserError(f"{folder} has no vocab.txt.")
    uncased = "The" not in path.read_text(encoding="utf-8").split("\n")
    return Pieces(Tokenizer.from_str(BertWordPieceTokenizer(str(path), lowercase=uncased).to_str()))


def _read_weights(folder: Path) -> dict[str, Tensor]:
    path = weights_file(folder)
    assert path
    if path.suffix == ".safetensors":
        return load_file(path)
    try:
        weights: dict[str, Tensor] = torch.load(path, "cpu", weights_only=True)
    except (UnpicklingError, RuntimeError, EOFError):
        raise UserError(f"{path} is damaged, or holds something other than tensors.") from None
    return weights
