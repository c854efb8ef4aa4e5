"""Draws a plan and writes its text."""

from collections.abc import Sequence
from random import Random
from typing import TypeVar

from bench.datasets.demo import lexicon
from bench.examples import RATINGS, SENTIMENTS, Example, Plan, Step

T = TypeVar("T")

USERS = 40
ITEMS = 30
CUISINES = tuple(lexicon.DISHES)

_OPPOSITE = {"positive": "negative", "negative": "positive"}
_ASPECT_WEIGHTS = {"food": 5, "service": 3, "environment": 2, "price": 2, "overall": 2, "other": 2}
# Positive, neutral, negative.
_SENTIMENT_WEIGHTS = {1: (1, 2, 13), 2: (2, 4, 10), 3: (4, 8, 4), 4: (10, 4, 2), 5: (13, 2, 1)}
_ASPECTS = [aspect for aspect, weight in _ASPECT_WEIGHTS.items() for _ in range(weight)]
_SENTIMENTS = {
    rating: [name for name, weight in zip(SENTIMENTS, weights, strict=True) for _ in range(weight)]
    for rating, weights in _SENTIMENT_WEIGHTS.items()
}


def review(example_id: str, rng: Random) -> Example:
    user = None if rng.random() < 0.04 else _pick(rng, range(USERS))
    item, rating = _pick(rng, range(ITEMS)), _pick(rng, RATINGS)
    cuisine = CUISINES[item % len(CUISINES)]
    favourite = _pick(rng, lexicon.STYLES) if user is None else lexicon.STYLES[user % len(lexicon.STYLES)]
    length = _pick(rng, (2, 3, 3, 4, 4, 5, 6))
    steps: list[Step] = []
    sentences: list[str] = []
    while len(steps) < length:
        step = Step(_pick(rng, _ASPECTS), _pick(rng, _SENTIMENTS[rating]))
        # Only food comes up twice: a second verdict on anything else could contradict the first.
        if sum(step.aspect == earlier.aspect for earlier in steps) >= (2 if step.aspect == "food" else 1):
            continue
        style = favourite if rng.random() < 0.85 else _pick(rng, lexicon.STYLES)
        said = " ".join(sentences)
        dishes = [dish for dish in lexicon.DISHES[cuisine] if dish not in said] or lexicon.DISHES[cuisine]
        noun = _pick(rng, dishes if step.aspect == "food" else lexicon.NOUNS[step.aspect])
        text = _review_frame(rng, step, style, rating).format(
            noun=noun,
            opinion=_opinion(rng, step, style.intensifiers),
            cuisine=cuisine,
            dish=_pick(rng, [dish for dish in lexicon.DISHES[cuisine] if dish != noun]),
            stars=lexicon.STARS[rating - 1],
            **_fillers(rng),
        )
        if steps and rng.random() < 0.7:
            text = _connective(rng, steps[-1], step, style) + text
        sentences.append(_capitalise(text) + ("." if step.sentiment == "neutral" else style.stop))
        steps.append(step)
    name = None if user is None else f"user-{user:02}"
    return Example(Plan(example_id, tuple(steps), name, f"item-{item:02}", rating), tuple(sentences))


def sentence(example_id: str, rng: Random) -> Example:
    dishes = lexicon.DISHES[_pick(rng, CUISINES)]
    aspects = list(_ASPECTS)
    steps: list[Step] = []
    text = _pick(rng, lexicon.OPENINGS).format(**_fillers(rng)) + " " if rng.random() < 0.5 else ""
    for _ in range(_pick(rng, (1, 1, 2, 2, 3))):
        aspect, sentiment = _pick(rng, aspects), _pick(rng, SENTIMENTS)
        # One phrase of each class, so that none lies inside another ("price", "set menu price").
        aspects = [other for other in aspects if other != aspect]
        noun = _pick(rng, dishes if aspect == "food" else lexicon.NOUNS[aspect])
        opinion = _opinion(rng, Step(aspect, sentiment), _pick(rng, lexicon.STYLES).intensifiers)
        if steps:
            agrees = steps[-1].sentiment == sentiment
            text += _pick(rng, lexicon.AGREEING_JOINS if agrees else lexicon.CONTRASTING_JOINS)
        clauses = lexicon.CLAUSES if " " in opinion else lexicon.CLAUSES + lexicon.ATTRIBUTIVE_CLAUSES
        text += _pick(rng, clauses).format(noun=noun, opinion=opinion)
        steps.append(Step(noun, sentiment, opinion))
    return Example(Plan(example_id, tuple(steps)), (_capitalise(text) + ".",))


def _review_frame(rng: Random, step: Step, style: lexicon.Style, rating: int) -> str:
    if rng.random() < 0.65:
        return _pick(rng, style.frames)
    idioms = lexicon.IDIOMS[step.aspect][step.sentiment]
    # "I would give it one star" is no praise: stars are named only when they bear the sentiment out.
    rated = "positive" if rating > 3 else "negative" if rating < 3 else "neutral"
    return _pick(rng, [idiom for idiom in idioms if step.sentiment == rated or "{stars}" not in idiom])


def _opinion(rng: Random, step: Step, intensifiers: Sequence[str]) -> str:
    adjectives = lexicon.ADJECTIVES[step.aspect]
    roll = rng.random()
    if roll < 0.12:
        negation = _pick(rng, lexicon.NEGATIONS[step.sentiment])
        if step.sentiment == "neutral":
            return f"{negation} {_pick(rng, adjectives['positive'])} nor {_pick(rng, adjectives['negative'])}"
        return f"{negation} {_pick(rng, adjectives[_OPPOSITE[step.sentiment]])}"
    adjective = _pick(rng, adjectives[step.sentiment])
    return (
        f"{_pick(rng, intensifiers)} {adjective}" if roll > 0.6 and step.sentiment != "neutral" else adjective
    )


def _connective(rng: Random, previous: Step, step: Step, style: lexicon.Style) -> str:
    if "neutral" in (previous.sentiment, step.sentiment):
        return ""
    return _pick(rng, style.agreeing if previous.sentiment == step.sentiment else style.contrasting) + " "


def _fillers(rng: Random) -> dict[str, str]:
    return {slot: _pick(rng, words) for slot, words in lexicon.FILLERS.items()}


def _capitalise(text: str) -> str:
    return text[0].upper() + text[1:]


def _pick(rng: Random, choices: Sequence[T]) -> T:
    # Python promises the same stream across versions for `random()` alone, not for `choice`.
    return choices[int(rng.random() * len(choices))]
