"""Raw files in the real corpora's layouts, filled with the demo grammar's reviews."""

import json
from functools import cache
from pathlib import Path

from bench.datasets.demo import Demo
from bench.runner import load_data
from bench.settings import Settings, parse_overrides
from bench.workspace import Workspace


@cache
def demo_splits():
    return Demo("demo", Demo.config_class()(seed=0, labelled=40, pool=120), None).read("review")


def all_reviews():
    splits = demo_splits()
    return [*splits.train, *splits.validation, *splits.test, *splits.pool]


def json_lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()


def write(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def yelp_review(review, **changes):
    plan = review.plan
    fields = {
        "review_id": plan.id,
        "user_id": plan.user,
        "business_id": plan.item,
        "stars": float(plan.rating),
    }
    return {**fields, "text": review.text, **changes}


def yelp_files(extra_reviews=()):
    items = sorted({review.plan.item for review in all_reviews()})
    businesses = [{"business_id": item, "categories": "Bars, Restaurants"} for item in items]
    businesses += [
        {"business_id": "supplier", "categories": "Restaurant Supplies"},
        {"business_id": "unlisted", "categories": None},
    ]
    return {
        "yelp_academic_dataset_review.json": json_lines([*map(yelp_review, all_reviews()), *extra_reviews]),
        "yelp_academic_dataset_business.json": json_lines(businesses),
    }


def label_rows():
    return [
        {
            **{key: getattr(review.plan, key) for key in ("id", "user", "item", "rating")},
            "split": split,
            "labelled_by": "model",
            "sentences": [
                {"text": text, "aspect": step.aspect, "sentiment": step.sentiment}
                for text, step in zip(review.sentences, review.plan.steps, strict=True)
            ],
        }
        for split in ("train", "validation", "test")
        for review in getattr(demo_splits(), split)
    ]


def write_yelp(extra_reviews=(), labels=True):
    for name, content in yelp_files(extra_reviews).items():
        write(f"data/yelp/{name}", content)
    if labels:
        write("data/yelp/labels.jsonl", json_lines(label_rows()))


def workspace(dataset, *assignments, preset="smoke", protocol="fair"):
    settings = Settings.load(preset=preset, protocol=protocol, overrides=parse_overrides(assignments))
    return Workspace.open(settings, "cpu").on(dataset)


def prepared(dataset, *assignments, **scopes):
    return load_data(workspace(dataset, *assignments, **scopes), dataset)
