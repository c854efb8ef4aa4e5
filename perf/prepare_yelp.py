"""How the time and memory of preparing Yelp grow: 100,000 reviews against a million.

It repeats the reviews under $BENCH_DATA/yelp with new ids, so that every one is a restaurant's and is split.
"""

import argparse
import json
import os
import shutil
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import time_in_child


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


def prepare(folder: Path, preset: str) -> None:
    os.environ |= {"BENCH_DATA": str(folder), "BENCH_CACHE": str(folder / "cache")}
    from bench.runner import load_data
    from bench.settings import Settings
    from bench.workspace import Workspace

    load_data(Workspace.open(Settings.load(preset=preset)), "yelp")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preset", default="full", help="full keeps every review, and so costs most")
    preset, seconds = parser.parse_args().preset, []
    for count in (100_000, 1_000_000):
        with TemporaryDirectory() as folder:
            time_in_child(partial(write_corpus, Path(folder, "yelp"), count))
            timing = time_in_child(partial(prepare, Path(folder), preset))
        print(f"{count:>9,} reviews: {timing.seconds:6.1f} s, {timing.peak_megabytes:5.0f} MB")
        seconds.append(timing.seconds)
    print(f"Ten times the reviews take {seconds[1] / seconds[0]:.1f} times as long")


if __name__ == "__main__":
    main()
