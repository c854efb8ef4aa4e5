import io
import json
import zipfile
from collections import Counter
from pathlib import Path

import pytest

from bench.datasets.reviews.labeller import even_over_ratings
from bench.examples import labelled_sentences
from bench.registry import DATASETS
from commands import bench, bench_json, refusal
from corpora import all_reviews, demo_splits, json_lines, label_rows, workspace, write, write_yelp, yelp_files


def labels(sentences, preset="smoke"):
    write("sentences.txt", "\n".join(sentences))
    return list(
        map(json.loads, bench(f"data label yelp --input sentences.txt --preset {preset}").splitlines())
    )


def test_it_learns_from_the_users_examples_and_the_corpus():
    write_yelp(labels=False)
    examples = {}
    for sentence, step in zip(*labelled_sentences(demo_splits().train), strict=True):
        examples.setdefault(f"{step.aspect}.{step.sentiment}", []).append(sentence)
    write(
        "bench.toml",
        "[datasets.yelp.aspects]\n" + "\n".join(f"{k} = {json.dumps(v)}" for k, v in examples.items()),
    )
    sentences, steps = labelled_sentences(demo_splits().test)
    rows = labels(sentences)
    assert [row["text"] for row in rows] == sentences
    hits = sum(row["aspect"] == step.aspect for row, step in zip(rows, steps, strict=True))
    assert hits > Counter(step.aspect for step in steps).most_common(1)[0][1] * 1.3


def test_it_sees_nothing_of_the_labels_file(tmp_path, monkeypatch):
    write_yelp()
    sentences = labelled_sentences(demo_splits().test)[0]
    first, rows = labels(sentences), label_rows()
    for sentence in (sentence for row in rows for sentence in row["sentences"]):
        sentence |= {"aspect": "price", "sentiment": "neutral"}
    write("data/yelp/labels.jsonl", json_lines(rows))
    monkeypatch.setenv("BENCH_CACHE", str(tmp_path / "another"))
    assert labels(sentences) == first


def test_a_folder_with_only_the_download_gives_a_model_labelled_run():
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in yelp_files().items():
            archive.writestr(f"Yelp JSON/{name}", content)
    write("Yelp-JSON.zip", packed.getvalue())
    result = bench_json(
        "run --system lookup --dataset yelp --preset smoke --metrics bleu-1 --set data.labelled=40"
    )
    assert result["labelled_by"] == "model"
    assert json.loads(Path(result["record"]).read_text())["data"]["sizes"] == {
        "train": 20,
        "validation": 10,
        "test": 10,
        "pool": 120,
    }
    assert "model-labelled" in bench("table 3 --dataset yelp")


def test_an_aspect_without_examples_is_named():
    write_yelp(labels=False)
    write("bench.toml", "datasets.yelp.aspects.parking = {}")
    assert "an example sentence for parking" in refusal("data prepare yelp --preset smoke")


def test_its_reviews_are_even_over_ratings():
    counts = Counter(review.plan.rating for review in even_over_ratings(all_reviews(), 20))
    assert counts == dict.fromkeys(range(1, 6), 4)


@pytest.mark.hub
def test_the_real_labeller_on_ratebeers_validation_labels(real_data, monkeypatch):
    monkeypatch.setenv("BENCH_DATA", str(real_data))
    corpus = DATASETS.create("ratebeer", workspace("ratebeer", preset="small"))
    sentences, steps = labelled_sentences(corpus.labelled().splits["validation"])
    pairs = list(zip(corpus.label(sentences), steps, strict=True))
    assert sum(ours.aspect == theirs.aspect for ours, theirs in pairs) / len(pairs) > 0.78
    assert sum(ours.sentiment == theirs.sentiment for ours, theirs in pairs) / len(pairs) > 0.73
