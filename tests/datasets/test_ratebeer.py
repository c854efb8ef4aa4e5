import gzip
from pathlib import Path

import pytest

from bench.datasets.ratebeer import fraction, read_ratebeer
from bench.errors import UserError
from bench.registry import DATASETS
from corpora import workspace, write

BEER = {
    "beer/name": "Stout &#40;dry&#41;",
    "beer/beerId": "7",
    "review/aroma": "4/10",
    "review/palate": "4/5",
}
ROWS = [
    {**BEER, "review/overall": overall, "review/profileName": user, "review/text": text}
    for overall, user, text in [
        ("13/20", "ann", 'Stout &#40;dry&#41;: it\'s "bitter" &amp; très dark.'),
        ("12/20", "bob", ""),
        ("1/20", "cy", "Flat."),
    ]
]
BLOCKS = "\n".join("".join(f"{key}: {value}\n" for key, value in row.items()) for row in ROWS)
LITERALS = "".join(f"{row!r}\n" for row in [*ROWS, {}])
DUMP = gzip.compress(LITERALS.encode())


def raw(*assignments):
    reviews = DATASETS.create("ratebeer", workspace("ratebeer", *assignments)).raw_reviews()
    return [
        r if isinstance(r, str) else (r.plan.id, r.plan.user, r.plan.item, r.plan.rating, r.text)
        for r in reviews
    ]


EXPECTED = [
    ("ann:7", "ann", "7", 4, 'Stout (dry): it\'s "bitter" & très dark.'),
    "empty",
    ("cy:7", "cy", "7", 1, "Flat."),
]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("Ratebeer.txt", BLOCKS),
        ("Ratebeer.txt", BLOCKS.replace("\n", "\r")),
        ("Ratebeer.txt", "\ufeff\r\n" + BLOCKS.replace("\n", "\r\n")),
        ("Ratebeer.txt", BLOCKS.replace("\n\n", "\n")),
        ("Ratebeer.txt.gz", gzip.compress(BLOCKS.encode(), mtime=0)),
        ("ratebeer.json", LITERALS),
        ("ratebeer.json.gz", DUMP),
    ],
    ids=[
        "blocks",
        "from an old Mac",
        "from Windows",
        "no blank lines",
        "gzipped blocks",
        "literals",
        "the dump",
    ],
)
def test_both_layouts(name, content):
    write(f"data/ratebeer/{name}", content)
    assert raw() == EXPECTED


def test_each_rating_has_its_own_scale():
    row = next(read_ratebeer(write("a.txt", BLOCKS)))
    assert (fraction(row, "review/aroma"), fraction(row, "review/palate")) == (0.4, 0.8)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (BLOCKS.replace("1/20", "21/20"), "line 17: review/overall must be like 13/20"),
        (LITERALS + "{'a': open('ran', 'w')}", "line 5: this is not one whole dict literal"),
        ("<html>", "line 1: expected"),
    ],
    ids=["rating", "code", "html"],
)
def test_errors_name_the_line(content, message):
    write("data/ratebeer/Ratebeer.txt", content)
    with pytest.raises(UserError, match=message):
        raw()
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    "failure",
    [(404, b"", 0), (200, DUMP[:50], len(DUMP)), (200, DUMP[:-9], len(DUMP) - 9), (200, b"<html>", 6)],
    ids=["not found", "connection lost", "cut on the server", "a login page"],
)
def test_a_failed_download_leaves_nothing_and_a_good_one_is_kept(server, failure):
    server.replies = [failure, (200, DUMP, len(DUMP))]
    url = f"datasets.ratebeer.url=http://127.0.0.1:{server.server_port}/ratebeer.json.gz"
    with pytest.raises(UserError, match=r"(?s)Cannot download.*Put ratebeer.json.gz"):
        raw(url)
    assert not list(Path("cache").rglob("*.gz"))
    assert DATASETS.create("ratebeer", workspace("ratebeer", url)).missing()
    assert raw(url) == raw(url) == EXPECTED
    assert not DATASETS.create("ratebeer", workspace("ratebeer", url)).missing()


def test_the_native_file(real_data, monkeypatch):
    monkeypatch.setenv("BENCH_DATA", str(real_data / "samples"))
    assert len(raw()) == 169
