import gzip
import io
import os
import subprocess
import sys
import tarfile
import zipfile

import pytest

from bench.datasets.reviews.filtering import RawReview
from bench.registry import DATASETS
from commands import bench_json, refusal
from corpora import (
    all_reviews,
    json_lines,
    label_rows,
    prepared,
    workspace,
    write,
    write_yelp,
    yelp_files,
    yelp_review,
)

REVIEWS = "yelp_academic_dataset_review.json"


def tar_of(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


def zip_of(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def as_downloaded(files):
    inner = {"__MACOSX/Yelp JSON/._yelp_dataset.tar": b"shadow", "Yelp JSON/yelp_dataset.tar": tar_of(files)}
    return {"Yelp-JSON.zip": zip_of(inner)}


FORMS = {
    "the download": as_downloaded,
    "unzipped": lambda files: {"Yelp JSON/yelp_dataset.tar": tar_of(files)},
    "tar.gz": lambda files: {"yelp_dataset.tar.gz": tar_of(files)},
    "a zip of the files": lambda files: {"yelp.zip": zip_of(files)},
    "gzipped": lambda files: {f"{name}.gz": gzip.compress(content) for name, content in files.items()},
    "from Windows": lambda files: {
        n: b"\xef\xbb\xbf" + c.replace(b"\n", b"\r\n\r\n") for n, c in files.items()
    },
}


def extra(key, **changes):
    return yelp_review(all_reviews()[0], review_id=key, **changes)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_data(form, monkeypatch):
    write_yelp()
    plain = prepared("yelp").summary
    for name, content in {**FORMS[form](yelp_files()), "labels.jsonl": json_lines(label_rows())}.items():
        write(f"other/yelp/{name}", content)
    monkeypatch.setenv("BENCH_DATA", "other")
    assert prepared("yelp").summary == plain
    assert plain.sizes == {"train": 20, "validation": 10, "test": 10, "pool": 120}


def test_a_folder_with_only_the_download_is_enough():
    write("Yelp-JSON.zip", as_downloaded(yelp_files())["Yelp-JSON.zip"])
    result = bench_json("run --system asrg --dataset yelp --preset smoke --metrics bleu-1")
    assert result["labelled_by"] == "model"
    assert prepared("yelp").summary.sizes == {"train": 40, "validation": 20, "test": 20, "pool": 80}


def test_filters():
    write_yelp(
        [
            extra("twenty", text="word " * 19 + "."),
            extra("twenty-one", text="word " * 19 + "isn't"),
            extra("ten", text="It was good. " * 10),
            extra("eleven", text="It was good. " * 11),
            extra("blank", text=" \n"),
            extra("supplies", business_id="supplier"),
            extra("no categories", business_id="unlisted"),
        ]
    )
    data = prepared("yelp")
    assert {review.plan.id for review in data.training().pool if "pool" not in review.plan.id} == {
        "twenty",
        "ten",
    }
    assert data.summary.dropped == {"too long": 2, "empty": 1, "not a restaurant": 2}


def test_labelled_reviews_leave_the_pool_under_any_id():
    held_out = next(review for review in all_reviews() if review.plan.id.startswith("test"))
    write_yelp([extra("copy", text=held_out.text.upper())])
    assert all(review.plan.id.startswith("pool") for review in prepared("yelp").training().pool)


def test_a_test_text_among_the_training_labels_is_dropped_under_the_fair_protocol_only():
    write_yelp()
    write(
        "data/yelp/labels.jsonl",
        json_lines([*label_rows(), {**label_rows()[-1], "id": "leak", "split": "train"}]),
    )
    fair, paper = prepared("yelp").summary, prepared("yelp", protocol="paper").summary
    assert (fair.sizes["train"], paper.sizes["train"], fair.overlap["train"], paper.overlap["train"]) == (
        20,
        21,
        1,
        1,
    )


def test_rare_users_are_merged_or_cut_in_one_pass():
    write_yelp(
        [
            extra(f"{user}{n}", user_id=user, text=f"Visit {n} by {user}.")
            for user, count in (("regular", 5), ("rare", 4), (None, 6))
            for n in range(count)
        ]
    )
    fair = {review.plan.id: review.plan for review in prepared("yelp").training().pool}
    assert [fair[key].user for key in ("regular0", "rare0", "None0")] == ["regular", None, None]
    paper = {review.plan.id: review.plan for review in prepared("yelp", protocol="paper").training().pool}
    assert ["regular0" in paper, "rare0" in paper, "None0" in paper] == [True, False, False]
    assert all(plan.user and plan.item for plan in paper.values())


def test_the_sample_ignores_the_order_of_rows_and_nests():
    write_yelp()
    small, large = (prepared("yelp", f"data.max_pool={most}") for most in (30, 60))
    assert [review.text for review in small.training().pool] == [
        review.text for review in large.training().pool[:30]
    ]
    write(f"data/yelp/{REVIEWS}", b"".join(reversed(yelp_files()[REVIEWS].splitlines(keepends=True))))
    assert prepared("yelp", "data.max_pool=30").summary == small.summary


def test_curly_quotes_and_line_separators_load_under_any_locale():
    write_yelp([extra("odd", text="It’s “good”.\u2028Très bon.")])
    ascii_locale = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    subprocess.run(
        [sys.executable, "-m", "bench", "data", "prepare", "yelp", "--preset", "smoke"],
        env=ascii_locale,
        check=True,
    )
    (odd,) = (review for review in prepared("yelp").training().pool if review.plan.id == "odd")
    assert odd.sentences == ('It\'s "good".', "Très bon.")


def test_errors_name_the_file_and_line():
    files = yelp_files()
    files[REVIEWS] += b'{"review_id": "cut'
    download = write("data/yelp/Yelp-JSON.zip", as_downloaded(files)["Yelp-JSON.zip"])
    write("data/yelp/labels.jsonl", json_lines(label_rows()))
    assert f"Yelp-JSON.zip/Yelp JSON/yelp_dataset.tar/{REVIEWS}, line 161" in refusal("data prepare yelp")
    download.write_bytes(download.read_bytes()[:-99])
    assert "Yelp-JSON.zip is damaged or cut short" in refusal("data prepare yelp")


def test_without_data_it_says_how_to_get_it():
    message = refusal("run --system asrg --dataset yelp")
    assert all(
        part in message for part in ("yelp.com/dataset", "Yelp-JSON.zip", "data/yelp", "--dataset demo")
    )
    assert not next(row["ready"] for row in bench_json("list datasets") if row["name"] == "yelp")


def test_the_native_files(real_data, monkeypatch):
    monkeypatch.setenv("BENCH_DATA", str(real_data / "samples"))
    raw = list(DATASETS.create("yelp", workspace("yelp")).raw_reviews())
    assert (len(raw), sum(isinstance(review, RawReview) for review in raw)) == (600, 434)
