"""The two systems without a model."""

from pathlib import Path

from bench import Config, Example, Output, Plan, Step, TrainingData
from bench.systems.lookup import Lookup
from bench.systems.template import Template

FOOD, SERVICE, PRICE = Step("food", "positive"), Step("service", "negative"), Step("price", "neutral")
SOUP, WAITER = Step("onion soup", "positive", "rich"), Step("waiter", "negative", "rude")


def fitted(kind, task, train=(), others=(), seed=0):
    system = kind("control", Config(), None)
    system.task, system.seed = task, seed
    system.fit(TrainingData(train, others, others, ("food", "service", "price")), Path())
    return system


def test_the_template_writes_a_sentence_for_each_step_of_a_review():
    sentences = ("the food is great.", "the service is bad.", "the price is okay.")
    plans = [Plan("1", (FOOD, SERVICE, PRICE))]
    assert fitted(Template, "review").generate(plans) == [Output(" ".join(sentences), sentences)]


def test_the_template_joins_the_pairs_of_a_sentence():
    outputs = fitted(Template, "sentence").generate([Plan("1", (SOUP, WAITER)), Plan("2", (PRICE,))])
    assert [output.sentences for output in outputs] == [
        ("the onion soup is rich and the waiter is rude.",),
        ("the price is okay.",),
    ]


def test_lookup_copies_a_training_sentence_for_each_step_or_fills_the_template():
    train = [Example(Plan("a", (FOOD, SERVICE)), ("Lovely pie.", "We waited an hour."))]
    held_out = [Example(Plan("b", (PRICE,)), ("Fair prices.",))]
    plan = Plan("1", (SERVICE, PRICE, FOOD, Step("food", "negative")))
    (output,) = fitted(Lookup, "review", train, held_out).generate([plan])
    assert output.sentences == ("We waited an hour.", "the price is okay.", "Lovely pie.", "the food is bad.")


def test_lookup_copies_a_sentence_only_for_the_same_list_of_pairs():
    lookup = fitted(Lookup, "sentence", [Example(Plan("a", (SOUP, WAITER)), ("Rich soup, rude waiter.",))])
    outputs = lookup.generate([Plan("1", (SOUP, WAITER)), Plan("2", (WAITER,)), Plan("3", (WAITER, SOUP))])
    assert [output.text for output in outputs] == [
        "Rich soup, rude waiter.",
        "the waiter is rude.",
        "the waiter is rude and the onion soup is rich.",
    ]


def test_lookups_choice_depends_on_the_seed_and_the_plan_alone():
    train = [Example(Plan(text, (FOOD,)), (text,)) for text in ("Yum.", "Tasty.", "Superb.")]
    plans = [Plan(str(index), (FOOD, FOOD)) for index in range(40)]
    outputs = fitted(Lookup, "review", train).generate(plans)
    assert len(set(outputs)) == 9
    assert fitted(Lookup, "review", train).generate(plans[::-1]) == outputs[::-1]
    assert fitted(Lookup, "review", train, seed=1).generate(plans) != outputs
