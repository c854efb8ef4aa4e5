"""Race the text metrics against the fastest libraries for each, on Yelp reviews from $BENCH_DATA.

Both sides start from raw text, and pay for their own imports, normalising and tokenising.
The rivals need perf/requirements.txt and NLTK's WordNet.
"""

import argparse
import gzip
import json
import os
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, cast

from timing import Rival, race

from bench.examples import Output
from bench.metric import Metric, Sample
from bench.metrics.bleu import Bleu
from bench.metrics.diversity import Distinct, SelfBleu
from bench.metrics.length import Length
from bench.metrics.meteor import Meteor
from bench.metrics.rouge import RougeL
from bench.text import normalise

if TYPE_CHECKING:
    from bench.workspace import Workspace

METRICS: dict[str, tuple[type[Metric], dict[str, int]]] = {
    **{f"bleu-{order}": (Bleu, {"order": order}) for order in range(1, 5)},
    "rouge-l": (RougeL, {}),
    "meteor": (Meteor, {}),
    **{f"dist-{order}": (Distinct, {"order": order}) for order in range(1, 4)},
    "self-bleu-4": (SelfBleu, {"order": 4}),
    "length": (Length, {}),
}


def our_scores(names: list[str], outputs: list[str], references: list[str]) -> str:
    sample = Sample([Output(text) for text in outputs], references)
    values = {}
    for name in names:
        kind, settings = METRICS[name]
        metric = kind(name, kind.config_class().parse(settings, name), cast("Workspace", None))
        values[name] = metric.score(sample).value
    return describe(values)


def rival_scores(outputs: list[str], references: list[str]) -> str:
    import bleuscore
    from nltk.translate.meteor_score import single_meteor_score
    from rouge_score_rs.rouge_scorer import RougeScorer

    outputs, references = list(map(normalise, outputs)), list(map(normalise, references))
    output_tokens = list(map(bleuscore.tokenizer_13a, outputs))
    reference_tokens = list(map(bleuscore.tokenizer_13a, references))
    # One call gives the precisions of all four orders.
    bleu = bleuscore.compute([[reference] for reference in references], outputs, max_order=4)
    rouge = RougeScorer(["rougeL"]).score_batch(references, outputs)  # type: ignore[no-untyped-call]
    return describe(
        {
            "bleu-4": 100 * cast(float, bleu["bleu"]),
            "rouge-l": 100 * fmean(pair["rougeL"].fmeasure for pair in rouge),
            "meteor": 100 * fmean(map(single_meteor_score, reference_tokens, output_tokens)),
            "self-bleu-4": fast_self_bleu(output_tokens),
        }
    )


def rival_self_bleu(outputs: list[str]) -> str:
    import bleuscore

    pool = [bleuscore.tokenizer_13a(normalise(text)) for text in outputs]
    return describe({"self-bleu-4": fast_self_bleu(pool)})


def fast_self_bleu(pool: list[list[str]]) -> float:
    from fast_bleu import SelfBLEU  # type: ignore[import-untyped]

    return 100 * fmean(SelfBLEU(pool).get_score()[4])


def describe(values: dict[str, float]) -> str:
    """The values that both sides compute, to show that they did the same job."""
    shared = ("bleu-4", "rouge-l", "meteor", "self-bleu-4")
    return ", ".join(f"{name} {values[name]:.4f}" for name in shared if name in values)


def read_reviews(path: Path, count: int) -> list[str]:
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as lines:
        return [json.loads(line)["text"] for line in islice(lines, count)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reviews", type=int, default=10_000, help="outputs; as many others are references")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    count, rounds = arguments.reviews, arguments.rounds
    folder = Path(os.environ.get("BENCH_DATA", "data"), "yelp")
    path = min(folder.glob("yelp_academic_dataset_review.json*"), default=None)
    if path is None:
        parser.error(f"{folder} holds no yelp_academic_dataset_review.json; set BENCH_DATA")
    reviews = read_reviews(path, 2 * count)
    if len(reviews) < 2 * count:
        parser.error(f"{path} holds {len(reviews):,} reviews, and {2 * count:,} are needed")
    outputs, references = reviews[:count], reviews[count:]
    race(
        f"All text metrics on {count:,} reviews, against bleuscore, rouge-score-rs, NLTK and fast-bleu",
        partial(our_scores, list(METRICS), outputs, references),
        [Rival("the four libraries", 3, [partial(rival_scores, outputs, references)])],
        rounds,
    )
    race(
        f"Self-BLEU-4 on {count:,} reviews, against fast-bleu",
        partial(our_scores, ["self-bleu-4"], outputs, []),
        [Rival("fast-bleu", 20, [partial(rival_self_bleu, outputs)])],
        rounds,
    )


if __name__ == "__main__":
    main()
