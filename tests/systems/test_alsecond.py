import pytest
import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import GPT2LMHeadModel

from bench import Example, Plan, Step
from bench.examples import Place
from bench.phrases import located
from bench.pieces import Pieces
from bench.systems.alsecond.hints import NO_HINT, hint_units, hinted_rows, next_hints
from small_transformers import network, sentences, system


def steps(*pairs):
    return tuple(Step(aspect, "positive", opinion) for aspect, opinion in pairs)


def test_the_hint_matrix_of_a_worked_sentence():
    # The0 food1 was2 great3 but4 service5 slow6
    assert list(map(list, hinted_rows([(1, 3), (5, 6)]))) == [[0], [0, 1, 2], [3, 4], [3, 4, 5]]


def test_a_shared_phrase_is_hinted_once():
    # The0 food1 was2 hot3 and4 fresh5
    assert list(map(list, hinted_rows([(1, 3), (1, 5)]))) == [[0], [0, 1, 2], [], [3, 4]]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("", [0, 1]),
        ("The FOOD was", [NO_HINT, 1]),
        ("seafood is greater", [0, 1]),
        ("the food was great", [NO_HINT, 5]),
        ("the food was great and hot", [2, 3]),
        ("great hot food and slow wait staff", [6, NO_HINT]),
        ("great hot food, slow wait staff and bar", [NO_HINT, NO_HINT]),
    ],
)
def test_decoding_hints_one_unit_at_a_time(text, columns):
    units = hint_units(steps(("food", "great"), ("wait staff", "slow"), ("food", "hot"), ("bar", "slow")))
    assert next_hints(units, text) == columns


@torch.no_grad()
def test_with_the_hint_off_the_logits_are_gpt2s(backbones, device):
    model, _ = network("alsecond", backbones, "hint=false", device=device)
    theirs, items = GPT2LMHeadModel.from_pretrained(backbones["gpt2"]).to(device), model.encode(sentences())
    expected = [
        theirs(torch.tensor([[*item.source, model.mark, *item.target[:-1]]], device=device)).logits[
            0, len(item.source) :
        ]
        for item in items
    ]
    torch.testing.assert_close(
        model.gpt2.logits(model.states(items)), torch.cat(expected), atol=1e-4, rtol=1e-4
    )


@torch.no_grad()
def test_identity_queries_start_as_gpt2_and_the_hint_then_matters(backbones):
    def states(*settings):
        made = system("alsecond", backbones, *settings)
        model = made.build(made.new_pieces([])).eval()
        return model.states(model.encode(sentences()))

    torch.testing.assert_close(states("hint_weight=0.0"), states("hint=false"))
    assert not torch.allclose(states(), states("hint=false"), atol=1e-2)


@pytest.fixture
def in_subwords(backbones):
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(False), decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        special_tokens=["<|endoftext|>"], initial_alphabet=alphabet, show_progress=False
    )
    tokenizer.train_from_iterator([" The food was great but slow is serv"], trainer)
    return system("alsecond", backbones).build(Pieces(tokenizer))


def test_training_hints_follow_subwords_and_agree_with_decoding(in_subwords):
    plan = Plan("", steps(("food", "great"), ("service", "slow")))
    item = in_subwords.encode([located(Example(plan, ("The food was great but service slow",)))])[0]
    text = in_subwords.pieces.text
    assert [text(item.source[span.start : span.stop]) for span in item.columns] == [
        "food",
        "is great",
        "service",
        "is slow",
    ]
    assert text([item.target[place] for place in item.phrase_tokens]) == "food great service slow"
    assert len(item.target) > 8
    for row in range(len(item.target)):
        decoding = set(next_hints(hint_units(plan.steps), text(item.target[:row]))) - {NO_HINT}
        assert decoding == {column for column, rows in enumerate(item.hinted) if row in rows}


def test_a_placeholder_opinion_takes_its_aspects_rows(in_subwords):
    example = Example(Plan("", steps(("food", "ok"))), ("The food was slow",), (Place(range(1, 2)),))
    item = in_subwords.encode([example])[0]
    assert item.hinted == [range(2), range(2)]
    assert item.phrase_tokens == [1]


def test_a_mark_in_a_text_stays_text(in_subwords):
    assert in_subwords.mark not in in_subwords.pieces.align(["<|endoftext|>"])[0]
