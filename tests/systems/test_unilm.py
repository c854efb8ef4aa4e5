import json
import math
import shutil

import pytest
import torch
from safetensors.torch import load_file
from torch import nn

from bench import UserError
from bench.systems.transformer.attention import relative_bias
from bench.systems.transformer.network import Encoded
from small_transformers import network, sentences, system

SOURCE, TARGET = [5, 20, 21, 6], [22, 23, 24, 25, 6]


@pytest.mark.parametrize("name", ["unilm", "unilm-v2", "bert-gen"])
@pytest.mark.parametrize("changed", range(4))
@torch.no_grad()
def test_no_position_sees_a_later_target_token(backbones, name, changed):
    model, _ = network(name, backbones)
    other = [30 if place == changed else token for place, token in enumerate(TARGET)]
    everything = [range(len(SOURCE) + 2 * len(TARGET))]
    before, after = (
        model._read([SOURCE], [target], [[model.mask] * 5], everything)[0] for target in (TARGET, other)
    )
    moved = ((before - after).abs().amax(1) > 1e-6).tolist()
    assert moved == [False] * 4 + [t >= changed for t in range(5)] + [t > changed for t in range(5)]


@torch.no_grad()
def test_nothing_else_sees_a_slot(backbones):
    model, _ = network("unilm-v2", backbones)
    before, after = (model.slot_states([Encoded(SOURCE, TARGET)], [[7, token, 7, 7, 7]]) for token in (7, 23))
    assert ((before - after).abs().amax(1) > 1e-6).tolist() == [False, True, False, False, False]


def test_the_masked_objective_predicts_only_the_chosen_tokens_and_mostly_hides_them(backbones, monkeypatch):
    model, _ = network("unilm", backbones, "most_masked=20")
    target, calls, read = [20, 21] * 20, [], model._read
    monkeypatch.setattr(model, "_read", lambda *given: calls.append(given) or read(*given))
    model.loss([Encoded(SOURCE, target[:10])] + [Encoded(SOURCE, target)] * 50)
    _, shown, _, wanted = calls[0]
    assert list(map(len, wanted)) == [7] + [20] * 50
    chosen = [row[place - 4] for row, places in zip(shown, wanted, strict=True) for place in places]
    assert chosen.count(model.mask) / len(chosen) == pytest.approx(0.8, abs=0.05)
    assert all(
        t + 4 in places or token == target[t]
        for row, places in zip(shown, wanted, strict=True)
        for t, token in enumerate(row)
    )


def test_relative_buckets_follow_the_formula():
    def bucket(ahead):
        far = min(15, 8 + math.floor(8 * math.log(max(abs(ahead), 1) / 8) / math.log(128 / 8) + 1e-9))
        return 16 * (ahead > 0) + (abs(ahead) if abs(ahead) < 8 else far)

    bias = relative_bias(nn.Embedding.from_pretrained(torch.arange(32.0)[:, None]), 128, both_ways=True)
    assert bias(torch.tensor([[200]]), torch.arange(400)[None]).flatten().tolist() == list(
        map(bucket, range(-200, 200))
    )


@pytest.fixture
def unilm_checkpoint(backbones, tmp_path):
    """The BERT checkpoint in UniLM v2's layout: a pickle with fused layers, old names and a relative bias."""
    folder, weights = tmp_path / "checkpoint", load_file(backbones["bert"] / "model.safetensors")
    folder.mkdir()
    shutil.copy(backbones["bert"] / "vocab.txt", folder)
    settings = json.loads((backbones["bert"] / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(settings | {"model_type": "unilm"}))
    for stem in (f"bert.encoder.layer.{layer}.attention.self." for layer in range(2)):
        weights[f"{stem}qkv_linear.weight"] = torch.cat(
            [weights.pop(f"{stem}{n}.weight") for n in ("query", "key", "value")]
        )
        weights |= {
            f"{stem}{n[0]}_bias": weights.pop(f"{stem}{n}.bias")[None, None] for n in ("query", "value")
        }
        del weights[f"{stem}key.bias"]
    weights = {
        k.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): v
        for k, v in weights.items()
    }
    torch.save(
        weights | {"bert.rel_pos_bias.weight": torch.arange(64.0).view(2, 32)}, folder / "pytorch_model.bin"
    )
    return {"bert": folder}


@torch.no_grad()
def test_a_unilm_checkpoint_loads_whole(backbones, unilm_checkpoint):
    original, loaded = (network("bert-gen", source)[0] for source in (backbones, unilm_checkpoint))
    items = original.encode(sentences())
    assert loaded.text_loss(items) == original.text_loss(items)
    made = system("unilm-v2", unilm_checkpoint)
    assert made.build(made.new_pieces([])).distances.weight[3].tolist() == [3, 35]


def test_a_row_says_when_it_started_from_bert(backbones, unilm_checkpoint):
    assert system("unilm", backbones).remarks() == ["BERT weights"]
    assert system("unilm", unilm_checkpoint).remarks() == ["checkpoint"]


def test_a_checkpoint_with_missing_weights_is_refused(unilm_checkpoint):
    path = unilm_checkpoint["bert"] / "pytorch_model.bin"
    torch.save({key: value for key, value in torch.load(path).items() if "layer.1" not in key}, path)
    with pytest.raises(UserError, match=r"lacks bert\.encoder\.layer\.1"):
        network("unilm", unilm_checkpoint)


def test_word_pieces_are_rejoined(tmp_path):
    from bench.systems.unilm.checkpoint import word_pieces

    words = "[PAD] [UNK] [CLS] [SEP] [MASK] it s was n t ' well - price ##d . – —"
    (tmp_path / "vocab.txt").write_text("\n".join(words.split()))
    pieces = word_pieces(tmp_path)
    assert pieces.text(pieces.ids("It was n't well-priced . It's")) == "it wasn't well-priced. it's"
    assert pieces.text(pieces.ids("it - well -- it")) == "it - well -- it"
