import numpy as np
import pytest
import torch

from bench.errors import UserError
from bench.hardware import Hardware
from bench.training.checkpoint import load_tensors, save_tensors
from bench.training.config import Training
from bench.training.loop import Objective, Trainer

INPUTS = torch.randn(20, 3, generator=torch.Generator().manual_seed(0))
CONFIG = Training(
    epochs=3, batch_size=4, learning_rate=0.05, warmup=0.2, cooldown=0.5, patience=9, checks_per_epoch=2
)


def train(folder, device="cpu", *, stop_after=None, config=CONFIG, validations=None, seed=0):
    """Returns the weights, the curve, and the weights before each step that this call took."""
    trainer = Trainer(Hardware(device), seed, folder)
    layers = lambda: torch.nn.Sequential(torch.nn.Linear(3, 8), torch.nn.Dropout(0.3), torch.nn.Linear(8, 1))  # noqa: E731
    model, inputs, seen = trainer.build("model", layers), INPUTS.to(device), []
    weights = lambda: torch.nn.utils.parameters_to_vector(model.parameters()).detach()  # noqa: E731

    def error(rows):
        return (model(inputs[rows])[:, 0] - inputs[rows].sum(1)).square().mean()

    def loss(batch):
        if len(seen) == stop_after:
            raise KeyboardInterrupt
        seen.append(weights())
        return error(batch)

    validate = iter(validations).__next__ if validations else lambda: float(error(np.arange(20)))
    curve = trainer.train("stage", model, Objective(np.arange(20), loss, validate), config)
    return weights(), curve, seen


@pytest.mark.parametrize(
    "stop_after", [1, 5, 7, 14], ids=["first step", "epoch's end", "mid-epoch", "last step"]
)
def test_a_resumed_run_has_the_weights_of_an_unbroken_one(tmp_path, monkeypatch, device, stop_after):
    monkeypatch.setenv("BENCH_CHECKPOINT_SECONDS", "0")
    unbroken, curve, _ = train(tmp_path / "unbroken", device)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "broken", device, stop_after=stop_after)
    resumed, resumed_curve, steps = train(tmp_path / "broken", device)
    assert len(steps) == 15 - stop_after
    assert torch.equal(resumed, unbroken)
    assert resumed_curve == curve
    assert curve[-1]["validation"] < curve[0]["validation"]


def test_a_finished_stage_is_loaded_and_seeds_matter(tmp_path):
    first, again = train(tmp_path), train(tmp_path)
    assert torch.equal(first[0], again[0])
    assert again[2] == []
    assert not torch.equal(first[0], train(tmp_path / "other", seed=1)[0])


def test_it_stops_early_with_the_best_weights(tmp_path):
    config = CONFIG.model_copy(update={"patience": 2, "checks_per_epoch": 1, "epochs": 9})
    weights, curve, steps = train(tmp_path, config=config, validations=[3, 1, 2, 1, 0])
    assert [check["step"] for check in curve] == [5, 10, 15, 20]
    assert torch.equal(weights, steps[10])


def test_it_equals_a_plain_adamw_loop(tmp_path):
    ours, plain = (torch.nn.Linear(3, 1) for _ in range(2))
    plain.load_state_dict(ours.state_dict())
    config = Training(
        epochs=4, batch_size=20, learning_rate=0.1, weight_decay=0.1, clip=0.5, warmup=0.5, cooldown=0.5
    )
    objective = Objective(
        np.ones(20, int), lambda _: (ours(INPUTS) - 9).square().mean(), iter([4, 3, 2, 1]).__next__
    )
    Trainer(Hardware(), 0, tmp_path).train("stage", ours, objective, config)
    optimiser = torch.optim.AdamW(plain.parameters(), weight_decay=0.1)
    for rate in (0.05, 0.1, 0.1, 0.05):
        optimiser.param_groups[0]["lr"] = rate
        optimiser.zero_grad()
        (plain(INPUTS) - 9).square().mean().backward()
        torch.nn.utils.clip_grad_norm_(plain.parameters(), 0.5)
        optimiser.step()
    torch.testing.assert_close(ours.state_dict(), plain.state_dict())


def test_a_loss_that_is_not_finite_is_never_taken_for_a_result(tmp_path):
    with pytest.raises(UserError, match="diverged"):
        train(tmp_path, validations=[1, float("nan")])
    assert not (tmp_path / "stage.safetensors").exists()


def test_running_out_of_memory_cuts_the_batch_but_not_its_gradient(tmp_path):
    def fit(room, declared=np.inf):
        trainer, sizes = Trainer(Hardware(), 0, tmp_path / f"{room}-{declared}"), []
        model = trainer.build("model", lambda: torch.nn.Linear(3, 1))

        def loss(batch):
            if len(batch) > room:
                raise torch.OutOfMemoryError
            sizes.append(len(batch))
            return (model(INPUTS[batch]) - 1).square().mean()

        falling = iter(range(99, 0, -1)).__next__
        trainer.train(
            "stage",
            model,
            Objective(np.ones(20), loss, falling, room=declared),
            CONFIG.model_copy(update={"batch_size": 10}),
        )
        return model.weight, set(sizes)

    (whole, _), (cut, sizes) = fit(10), fit(3)
    assert sizes == {2, 3}
    torch.testing.assert_close(cut, whole)
    planned, sizes = fit(10, declared=5)
    assert sizes == {5}
    torch.testing.assert_close(planned, whole)
    with pytest.raises(UserError, match="too little memory"):
        fit(0)


def test_a_rate_scale_applies_to_its_own_layer_alone(tmp_path):
    model = torch.nn.ModuleDict({name: torch.nn.Embedding(1, 1) for name in ("slow", "usual")})
    before = [parameter.item() for parameter in model.parameters()]
    objective = Objective(np.ones(1), lambda _: sum(model.parameters()).sum(), float, {"slow": 0.1})
    Trainer(Hardware(), 0, tmp_path).train(
        "stage", model, objective, Training(epochs=1, batch_size=1, learning_rate=0.5)
    )
    # Adam's first step is the learning rate.
    assert [old - new.item() for old, new in zip(before, model.parameters(), strict=True)] == pytest.approx(
        [0.05, 0.5], rel=1e-4
    )


def test_a_tied_weight_is_stored_once_and_loads_however_it_was_stored(tmp_path):
    def fit():
        model = torch.nn.Sequential(*(torch.nn.Linear(3, 3, bias=False) for _ in range(2)))
        model[1].weight = model[0].weight
        objective = Objective(np.ones(20), lambda rows: model(INPUTS[rows]).square().mean(), lambda: 0.0)
        Trainer(Hardware(), 0, tmp_path).train("stage", model, objective, CONFIG)
        return model.state_dict()

    trained = fit()
    stored, notes = load_tensors(tmp_path / "stage.safetensors")
    assert list(stored) == ["0.weight"]
    torch.testing.assert_close(fit(), trained)
    save_tensors(tmp_path / "stage.safetensors", trained, notes)
    torch.testing.assert_close(fit(), trained)
