from dataclasses import replace

import plain_transformers as plain
import pytest
import torch
from transformers import GPT2LMHeadModel

from bench import Plan, Step, TrainingData
from bench.phrases import mentions
from small_transformers import plans, system

QUICK = ["decoding.max_tokens=6", "decoding.min_tokens=6", "decoding.strategy=greedy"]


def fitted(backbones, tmp_path, *settings, device="cpu"):
    made = system("pplm", backbones, *QUICK, *settings)
    made.workspace = replace(made.workspace, device=device)
    made.fit(TrainingData([], [], [], ()), tmp_path)
    return made


@pytest.mark.parametrize("setting", ["window=0", "window=2", "step_size=0.0"])
def test_a_batch_equals_one_example_at_a_time_as_published(backbones, tmp_path, device, setting):
    made = fitted(backbones, tmp_path, "decoding.gamma=1.5", f"decoding.{setting}", device=device)
    asked = [*plans()[:3], Plan("an empty bag", (Step("zzz", "neutral", "qqq"),))]
    theirs = GPT2LMHeadModel.from_pretrained(backbones["gpt2"]).to(device).requires_grad_(False)
    marks = torch.tensor(made.pieces.marks(), device=device)

    def choose(scores, _place):
        return int(scores.index_fill(0, marks, -torch.inf).argmax())

    mark, config = made.pieces.mark("<|endoftext|>"), made.config.decoding
    expected = [made.pieces.text(plain.pplm(theirs, mark, made.bag(plan), config, choose)) for plan in asked]
    assert [output.text for output in made.generate(asked)] == expected


def test_with_step_size_zero_it_is_plain_decoding(backbones, tmp_path):
    made = fitted(backbones, tmp_path, "decoding.step_size=0.0")
    start = torch.tensor([[made.pieces.mark("<|endoftext|>")]])
    theirs = GPT2LMHeadModel.from_pretrained(backbones["gpt2"])
    tokens = theirs.generate(start, max_new_tokens=6, suppress_tokens=made.pieces.marks())[0, 1:].tolist()
    assert {output.text for output in made.generate(plans())} == {made.pieces.text(tokens)}


def test_steering_brings_in_the_plans_words(backbones, tmp_path):
    def hits(step_size):
        outputs = fitted(
            backbones, tmp_path, "decoding.gamma=1.0", f"decoding.step_size={step_size}"
        ).generate(plans())
        phrases = (
            [phrase for step in plan.steps for phrase in (step.aspect, step.opinion)] for plan in plans()
        )
        return sum(
            mentions(o.text, phrase) for o, own in zip(outputs, phrases, strict=True) for phrase in own
        )

    assert hits(0.5) > hits(0.0)
