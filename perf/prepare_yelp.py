"""Preparing Yelp, against pandas with NLTK's tokenisers, whose Punkt data it needs.

It repeats the reviews under $BENCH_DATA/yelp with new ids, so that every one is a restaurant's and is split.
"""

import argparse
import json
import os
import shutil
from collections import Counter
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import Rival, race, time_in_child


def write_corpus(folder: Path, count: int) -> None:
    from bench.datasets.reviews.filtering import RawReview
    from bench.registry import DATASETS
    from bench.settings import Settings
    from bench.workspace import Workspace

    yelp = DATASETS.create("yelp", Workspace.open(Settings.load()))
    reviews = list(
        islice((review for review in yelp.raw_reviews() if isinstance(review, RawReview)), 100_000)
    )
    folder.mkdir(parents=True)
    shutil.copyfile(yelp.labels_file, folder / "labels.jsonl")
    with (folder / "yelp_academic_dataset_business.json").open("w") as file:
        for item in {review.plan.item for review in reviews}:
            print(json.dumps({"business_id": item, "categories": "Restaurants"}), file=file)
    with (folder / "yelp_academic_dataset_review.json").open("w") as file:
        for number, review in enumerate(islice(cycle(reviews), count)):
            plan, copy = review.plan, number // len(reviews)
            ids = {"review_id": f"{plan.id}{copy}", "user_id": f"{plan.user}{copy}", "business_id": plan.item}
            print(json.dumps({**ids, "stars": plan.rating, "text": review.text}), file=file)


def prepare(folder: Path, preset: str) -> str:
    from bench.runner import load_data
    from bench.settings import Settings
    from bench.workspace import Workspace

    with TemporaryDirectory() as cache:
        os.environ |= {"BENCH_DATA": str(folder), "BENCH_CACHE": cache}
        data = load_data(Workspace.open(Settings.load(preset=preset)), "yelp")
    return f"{data.summary.sizes['pool']:,} kept"


def prepare_with_pandas(folder: Path) -> str:
    """The paper's filters, and the counts of Table 2. A review is dropped at its first long sentence."""
    import pandas
    from nltk import sent_tokenize, word_tokenize

    def sentences_of(text: str) -> list[list[str]] | None:
        if len(text.split()) > 200 or len(sentences := sent_tokenize(text)) > 10:
            return None
        kept = []
        for sentence in sentences:
            kept.append(word_tokenize(sentence.lower(), preserve_line=True))
            if len(kept[-1]) > 20:
                return None
        return kept or None

    businesses, reviews = (
        pandas.read_json(folder / f"yelp/yelp_academic_dataset_{kind}.json", lines=True)
        for kind in ("business", "review")
    )
    restaurants = businesses.business_id[businesses.categories.str.contains("Restaurants")]
    reviews = reviews[reviews.business_id.isin(restaurants)]
    reviews = reviews.assign(text=reviews.text.map(sentences_of)).dropna(subset="text")
    for column in ("user_id", "business_id"):
        reviews[column] = reviews[column].where(reviews.groupby(column)[column].transform("size") >= 5)
    Counter(word for review in reviews.text for sentence in review for word in sentence)
    reviews.to_json(folder / "prepared.jsonl", orient="records", lines=True)
    return f"{len(reviews):,} kept"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preset", default="full", help="full keeps every review, and so costs most")
    parser.add_argument("--reviews", type=int, nargs="+", default=[100_000])
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    for count in given.reviews:
        with TemporaryDirectory() as folder:
            time_in_child(partial(write_corpus, Path(folder, "yelp"), count))
            rivals = [Rival("pandas and NLTK", 3, [partial(prepare_with_pandas, Path(folder))])]
            race(
                f"Preparing {count:,} reviews",
                partial(prepare, Path(folder), given.preset),
                rivals,
                given.rounds,
            )


if __name__ == "__main__":
    main()
