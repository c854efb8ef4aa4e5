"""The words and frames of the demo grammar. All are invented; none comes from a real review.

Every aspect noun is singular and no slot follows "a", so the grammar needs no morphology.
"""

from typing import NamedTuple

from bench.examples import SENTIMENTS

Choices = tuple[str, ...]


def _choices(text: str) -> Choices:
    return tuple(choice.strip() for choice in text.split("|"))


def _by_sentiment(*texts: str) -> dict[str, Choices]:
    return dict(zip(SENTIMENTS, map(_choices, texts), strict=True))


DISHES = {
    "Italian": _choices("lasagna|risotto|mushroom pizza|tiramisu|garlic bread"),
    "Japanese": _choices("ramen|sushi|miso soup|shrimp tempura|grilled eel"),
    "Mexican": _choices("burrito|guacamole|pork taco|salsa|cheese quesadilla"),
    "Indian": _choices("lamb curry|biryani|naan|butter chicken|dal"),
    "French": _choices("onion soup|quiche|roast duck|apple tart|steak"),
    "Greek": _choices("moussaka|souvlaki|feta salad|baklava|grilled octopus"),
}

# Food's nouns are the dishes of the item's cuisine.
NOUNS = {
    "service": _choices("service|waiter|waitress|host|bartender|manager|wait staff"),
    "environment": _choices("dining room|patio|decor|atmosphere|terrace|bar area"),
    "price": _choices("price|bill|lunch deal|corkage fee|set menu price"),
    "overall": _choices("experience|visit|evening|restaurant|place"),
    "other": _choices("parking|location|website|train ride|walk over"),
}
ASPECTS = ("food", *NOUNS)

ADJECTIVES = {
    "food": _by_sentiment(
        "delicious|fresh|tasty|flavorful|fragrant|satisfying",
        "plain|ordinary|passable|simple",
        "bland|stale|greasy|soggy|salty|dry",
    ),
    "service": _by_sentiment(
        "friendly|attentive|helpful|polite|prompt|welcoming",
        "formal|adequate|businesslike|reserved",
        "rude|slow|careless|dismissive|forgetful|impatient",
    ),
    "environment": _by_sentiment(
        "cozy|charming|elegant|relaxing|stylish|inviting",
        "basic|casual|functional|modest",
        "noisy|cramped|gloomy|dirty|shabby|stuffy",
    ),
    "price": _by_sentiment(
        "reasonable|affordable|fair|economical",
        "typical|standard|moderate|predictable",
        "steep|excessive|outrageous|inflated",
    ),
    "overall": _by_sentiment(
        "wonderful|excellent|memorable|delightful|enjoyable",
        "average|okay|middling|acceptable",
        "awful|disappointing|terrible|miserable|dreadful",
    ),
    "other": _by_sentiment(
        "convenient|easy|handy|painless",
        "routine|normal|manageable",
        "awkward|confusing|annoying|frustrating",
    ),
}

# Negation turns an adjective of the opposite sentiment, so a bag of words cannot judge every sentence.
NEGATIONS = _by_sentiment("not at all|never", "neither", "not|far from|hardly")

# Frames that belong to one aspect and sentiment, and carry the sentiment without an adjective.
IDIOMS = {
    "food": _by_sentiment(
        "I could eat the {noun} every day|we finished every bite of the {noun}"
        "|no {cuisine} kitchen makes better {noun}",
        "we ordered the {noun} and the {dish}|the {noun} tasted like most {cuisine} cooking",
        "I couldn't finish the {noun}|we sent the {noun} back to the kitchen"
        "|the {noun} didn't taste {cuisine} at all",
    ),
    "service": _by_sentiment(
        "we never had to ask for water|our server brought the {dish} with a smile",
        "we placed our order at the counter|a server brought the {dish} after {number} minutes",
        "we were ignored for {number} minutes|nobody apologized for forgetting our {dish}",
    ),
    "environment": _by_sentiment(
        "I loved the candles and the soft music|our table had a lovely view of the garden",
        "there are about {number} tables inside|the walls have a few {cuisine} posters",
        "we couldn't hear each other over the music|our table was sticky and the chairs wobbled",
    ),
    "price": _by_sentiment(
        "the {dish} is a bargain at {number} dollars|you get a lot for your money",
        "the {dish} costs {number} dollars|we paid about what we expected",
        "the {dish} isn't worth {number} dollars|they charge too much for so little",
    ),
    "overall": _by_sentiment(
        "I can't wait to come back|this is my favorite {cuisine} spot in town|I would give it {stars}",
        "I might return if I am nearby|it is just another {cuisine} spot|I would call it {stars}",
        "I won't be coming back|go elsewhere for {cuisine} food|it barely deserves {stars}",
    ),
    "other": _by_sentiment(
        "my {companion} was thrilled to see me on {day}|we had a happy birthday to celebrate",
        "I came here with my {companion} on {day}|my {companion} lives {number} minutes away",
        "my {companion} got a parking ticket on {day}|we got stuck in traffic for {number} minutes",
    ),
}

FILLERS = {
    "companion": _choices("sister|brother|cousin|neighbor|friend|father|mother"),
    "day": _choices("Monday|Tuesday|Wednesday|Thursday|Friday|Saturday|Sunday"),
    "number": _choices("ten|twelve|fifteen|twenty|thirty"),
}
STARS = _choices("one star|two stars|three stars|four stars|five stars")


class Style(NamedTuple):
    """A way of phrasing. Its frames take any noun and any opinion."""

    frames: Choices
    intensifiers: Choices
    agreeing: Choices
    contrasting: Choices
    stop: str
    """Ends a sentence that is not neutral."""


def _style(frames: str, intensifiers: str, agreeing: str, contrasting: str, stop: str = ".") -> Style:
    return Style(_choices(frames), _choices(intensifiers), _choices(agreeing), _choices(contrasting), stop)


STYLES = (
    _style("the {noun} was {opinion}|the {noun} is {opinion}", "very|quite", "also,|and", "but"),
    _style(
        "I found the {noun} {opinion}|the {noun} proved to be {opinion}",
        "remarkably|decidedly",
        "moreover,|likewise,",
        "however,",
    ),
    _style(
        "honestly, the {noun} was {opinion}|let me tell you, the {noun} was {opinion}",
        "so|totally",
        "plus,|and",
        "but",
        "!",
    ),
    _style(
        "I thought the {noun} was {opinion}|to me the {noun} seemed {opinion}",
        "rather|fairly",
        "similarly,|also,",
        "still,",
    ),
    _style(
        "we all agreed that the {noun} was {opinion}|as for the {noun}, it was {opinion}",
        "really|truly",
        "on top of that,|besides,",
        "then again,",
    ),
)

# The sentence task. No frame starts with a phrase, which would change the phrase's case.
OPENINGS = _choices("I thought|we felt that|my {companion} said|on {day}|as always,|last night")
CLAUSES = _choices("the {noun} was {opinion}|the {noun} seemed {opinion}|the {noun} turned out {opinion}")
ATTRIBUTIVE_CLAUSES = _choices("we noticed the {opinion} {noun}|I remember the {opinion} {noun}")
AGREEING_JOINS = (" and ", ", and ", ", plus ")
CONTRASTING_JOINS = (", but ", ", although ", ", while ", ", yet ")
