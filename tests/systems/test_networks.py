"""What must hold for all five recurrent systems."""

import pytest
import torch

from bench.hardware import Hardware
from bench.systems.recurrent.vocabulary import END
from tiny import (
    REVIEWS,
    SEEDS,
    SYSTEMS,
    WORDS,
    config,
    gradients,
    loss,
    network,
    system,
    training_data,
    write,
)

DECODINGS = {
    "greedy": {},
    "sample": {"strategy": "sample", "temperature": 1.5, "top_p": 0.95},
    "beam": {"strategy": "beam", "beams": 3, "length_penalty": 1.0},
}


def loss_and_gradient(name, device, precision):
    model = network(name, device, torch.float32, spread=0.3).train()
    model.training = False  # on its own, this turns off ASRG's noise; cuDNN's layers stay in train mode
    with Hardware(device, precision).autocast():
        value = loss(name, model)
    return value.item(), gradients(model, value)


def assert_near(actual, expected, tolerance):
    assert actual[0] == pytest.approx(expected[0], rel=tolerance)
    floor = 0.02 * max(gradient.norm() for gradient in expected[1].values())
    for name, gradient in expected[1].items():
        assert (actual[1][name] - gradient).norm() <= tolerance * (gradient.norm() + floor), name


@pytest.mark.parametrize("strategy", DECODINGS)
@pytest.mark.parametrize("name", SYSTEMS)
def test_the_same_tokens_alone_batched_and_in_another_order(device, name, strategy):
    model, decoding = (
        network(name, device, torch.float32),
        config(name, decoding=DECODINGS[strategy]).decoding,
    )
    batched = write(model, REVIEWS, decoding)
    alone = [write(model, [review], decoding, [seed])[0] for review, seed in zip(REVIEWS, SEEDS, strict=True)]
    assert batched == alone == write(model, REVIEWS[::-1], decoding, SEEDS[::-1])[::-1]
    words = {word for review in batched for sentence in review for word in sentence}
    assert words
    assert words <= set(range(END + 1, len(WORDS)))
    if strategy == "sample":
        assert write(model, REVIEWS, decoding, [1, 2, 3, 4]) != batched


@pytest.mark.parametrize("name", ["asrg", "hrgm", "c2f"])
def test_sentences_may_be_empty_when_min_tokens_is_zero(device, name):
    model = network(name, device, torch.float32)
    (model.sketches if name == "c2f" else model).output.bias.data[END] = 100
    written = write(model, REVIEWS, config(name, decoding={"min_tokens": 0}).decoding)
    assert {len(sentence) for review in written for sentence in review} == {0}


@pytest.mark.parametrize("name", [*SYSTEMS, "classifier"])
def test_bf16_is_near_fp32(device, name):
    assert_near(loss_and_gradient(name, device, "bf16"), loss_and_gradient(name, device, "fp32"), 0.1)


@pytest.mark.cuda
@pytest.mark.parametrize("name", [*SYSTEMS, "classifier"])
def test_cuda_is_near_the_cpu(name):
    assert_near(loss_and_gradient(name, "cuda", "fp32"), loss_and_gradient(name, "cpu", "fp32"), 0.01)


def fit(name, folder, device="cpu", shift=0, precision="fp32"):
    folder.mkdir()
    fitted = system(name, device, dropout=0.1, decoding={"strategy": "sample"})
    fitted.workspace.hardware = Hardware(device, precision)
    fitted.fit(training_data(shift), folder)
    return fitted


@pytest.mark.parametrize("name", SYSTEMS)
def test_a_system_trained_in_bf16_writes_the_same_once_loaded(tmp_path, device, name):
    fitted = fit(name, tmp_path / "scratch", device, precision="bf16")
    fitted.save(tmp_path)
    loaded = system(name, device, dropout=0.1, decoding={"strategy": "sample", "batch_size": 3})
    loaded.load(tmp_path)
    plans = [review.plan for review in training_data().train]
    assert list(loaded.models()) == (["G0", "G1", "G2"] if name == "asrg" else [""])
    for model, generate in loaded.models().items():
        outputs = generate(plans)
        assert outputs == fitted.models()[model](plans)
        if loaded.uses_plan:
            assert [len(output.sentences) for output in outputs] == [len(plan.steps) for plan in plans]
    for model, classify in loaded.classifiers().items():
        assert classify(["cold soup", "?"]) == fitted.classifiers()[model](["cold soup", "?"])


@pytest.mark.parametrize("name", ["gc2s", "attr2seq", "c2f"])
def test_labels_affect_neither_training_nor_writing_of_the_uncontrolled(tmp_path, name):
    one, other = (fit(name, tmp_path / str(shift), shift=shift) for shift in (0, 1))
    torch.testing.assert_close(one.network.state_dict(), other.network.state_dict(), rtol=0, atol=0)
    plans, shifted = ([review.plan for review in training_data(shift).train] for shift in (0, 1))
    assert one.generate(plans) == one.generate(shifted)
    assert not one.uses_plan
