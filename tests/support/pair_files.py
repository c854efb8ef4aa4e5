"""Files in ASTE's and MAMS's formats, filled with the demo grammar's sentences."""

from functools import cache
from xml.sax.saxutils import escape, quoteattr

from bench.datasets.demo import Demo
from bench.phrases import located
from corpora import write

SETTINGS = """
overlap.benchmarks = []
pairs.opinions_from = "triples"
datasets.triples = { train = "train.txt", validation = "validation.txt", test = "test.txt" }
datasets.terms = { train = "train.xml", validation = "validation.xml", test = "test.xml" }
"""


@cache
def pair_splits(seed=0):
    splits = Demo("demo", Demo.config_class()(seed=seed, labelled=40, pool=0), None).read("sentence")
    return {name: list(map(located, getattr(splits, name))) for name in ("train", "validation", "test")}


def triplet_lines(examples):
    def triples(example):
        pairs = zip(example.plan.steps, example.places, strict=True)
        return [
            (list(place.aspect), list(place.opinion), step.sentiment[:3].upper()) for step, place in pairs
        ]

    return "".join(f"{example.text}####{triples(example)}\n" for example in examples)


def aspect_xml(examples):
    def term(example, step, place):
        start = sum(len(word) + 1 for word in example.text.split()[: place.aspect.start])
        ends = f'from="{start}" to="{start + len(step.aspect)}"'
        return f'<aspectTerm {ends} polarity="{step.sentiment}" term={quoteattr(step.aspect)}/>'

    def sentence(example):
        terms = "".join(term(example, *pair) for pair in zip(example.plan.steps, example.places, strict=True))
        return f"<sentence><text>{escape(example.text)}</text><aspectTerms>{terms}</aspectTerms></sentence>\n"

    return f"<sentences>\n{''.join(map(sentence, examples))}</sentences>\n"


def write_pair_corpora():
    write("bench.toml", SETTINGS)
    for name in pair_splits():
        write(f"{name}.txt", triplet_lines(pair_splits()[name]))
        write(f"{name}.xml", aspect_xml(pair_splits(1)[name]))
