"""What a GPU does differently for a transformer: it keeps the padding, and replays recorded passes."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.utils import parameters_to_vector

from bench.hardware import Hardware
from bench.systems.transformer import finetuning, layout
from bench.training.config import Training
from bench.training.loop import Objective, Trainer
from bench.training.replay import Graphs, Replayable
from small_transformers import network, plans, sentences

MODELS = [
    ("alsecond", "sentiment_loss=max-pool"),
    ("alsecond", "sentiment_loss=span"),
    ("t5", "decoding.beams=3"),
    ("unilm", "decoding.beams=3"),
    ("unilm-v2", "decoding.beams=3"),
]
TRAINING = Training(epochs=4, batch_size=3, learning_rate=1e-3, patience=4)


@given(st.integers(1, 1024))
def test_a_gpus_lengths_are_few_and_waste_little(length):
    table = layout.padded([[5] * length, [6]], torch.device("cuda"))
    width = table.shape[1]
    assert length <= width <= max(length + 7, 1.25 * length)
    assert width in {factor << shift for factor in range(1, 9) for shift in range(3, 8)}
    assert table.tolist() == [[5] * length + [-1] * (width - length), [6] + [-1] * (width - 1)]


@pytest.mark.parametrize(("name", "setting"), MODELS)
def test_kept_padding_changes_no_loss_gradient_or_output(backbones, monkeypatch, name, setting):
    def results():
        model, decoding = network(name, backbones, setting, "decoding.max_tokens=6")
        items = model.encode(sentences())
        (loss := model.loss(items)).backward()
        gradient = parameters_to_vector(p.grad for p in model.parameters() if p.grad is not None)
        with torch.no_grad():
            return (
                torch.stack([loss, model.text_loss(items)]),
                gradient,
                model.write(plans(), decoding, range(8)),
            )

    packed = results()
    monkeypatch.setattr(layout, "packs", lambda device: False)
    losses, gradient, outputs = results()
    torch.testing.assert_close(losses, packed[0], rtol=1e-5, atol=0)
    assert (gradient - packed[1]).norm() < 1e-4 * packed[1].norm()
    assert outputs == packed[2]


def learnt(backbones, folder, name, *settings, precision="fp32"):
    """How far the weights move."""
    model, _ = network(name, backbones, *settings, device="cuda")
    before = parameters_to_vector(model.parameters()).detach()
    trainer = Trainer(Hardware("cuda", precision), 0, folder)
    finetuning.Finetuning(model, sentences(), sentences(), trainer).train("stage", TRAINING)
    assert all(parameter.grad is None for parameter in model.parameters())
    return parameters_to_vector(model.parameters()).detach() - before


def assert_near(first, second):
    assert (first - second).norm() < 0.02 * second.norm()


@pytest.mark.cuda
@pytest.mark.parametrize("precision", ["fp32", "bf16"])
@pytest.mark.parametrize(("name", "setting"), MODELS)
def test_replayed_training_equals_eager_training(backbones, monkeypatch, tmp_path, name, setting, precision):
    settings, replays, replay = (name, setting, "dropout=0.1"), [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(
        torch.cuda.CUDAGraph, "replay", lambda graph: replays.append(id(graph)) or replay(graph)
    )
    replayed = learnt(backbones, tmp_path / "replayed", *settings, precision=precision)
    monkeypatch.setattr(finetuning, "Replayable", lambda *halves: Replayable(*halves).__call__)
    assert_near(replayed, learnt(backbones, tmp_path / "eager", *settings, precision=precision))
    assert 1 < len(set(replays)) < len(replays) == 12


@pytest.mark.cuda
def test_replayed_training_resumes(backbones, monkeypatch, tmp_path):
    monkeypatch.setenv("BENCH_CHECKPOINT_SECONDS", "0")
    unbroken, steps, add = learnt(backbones, tmp_path / "a", "unilm", "dropout=0.1"), [], Graphs.add_gradients

    def interrupted(*arguments):
        steps.append(None)
        if len(steps) == 6:
            raise KeyboardInterrupt
        add(*arguments)

    monkeypatch.setattr(Graphs, "add_gradients", interrupted)
    with pytest.raises(KeyboardInterrupt):
        learnt(backbones, tmp_path / "b", "unilm", "dropout=0.1")
    assert_near(learnt(backbones, tmp_path / "b", "unilm", "dropout=0.1"), unbroken)
    assert len(steps) == 13


@pytest.mark.cuda
@pytest.mark.parametrize("while_recording", [False, True])
def test_a_full_gpu_cuts_a_replayed_batch_but_not_its_gradient(tmp_path, while_recording):
    inputs = torch.randn(20, 3, generator=torch.Generator().manual_seed(0))

    def fit(room):
        trainer, sizes = Trainer(Hardware("cuda"), 0, tmp_path / str(room)), set()
        model = trainer.build("model", lambda: torch.nn.Linear(3, 1))

        def compute(batch):
            loss = (model(batch["inputs"]) - 1).square().mean()
            if len(batch["inputs"]) > room and torch.cuda.is_current_stream_capturing() == while_recording:
                torch.empty(1 << 40, device="cuda")
            sizes.add(len(batch["inputs"]))
            return loss

        loss = Replayable(lambda rows: {"inputs": inputs[rows]}, compute, model.weight.device)
        objective = Objective(np.ones(20), loss, iter(range(99, 0, -1)).__next__)
        trainer.train("stage", model, objective, TRAINING.model_copy(update={"batch_size": 10}))
        return model.weight, sizes

    (whole, _), (cut, sizes) = fit(10), fit(3)
    assert {2, 3} <= sizes
    torch.testing.assert_close(cut, whole)
