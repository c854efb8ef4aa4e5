import hashlib
import json
from dataclasses import replace
from pathlib import Path

import pytest

from bench import Example, Plan, Step
from bench.datasets.aste import read_triplets
from bench.datasets.mams import read_aspect_terms
from bench.datasets.pairs.opinions import GENERAL, OpinionTables
from commands import bench, bench_json, refusal, values
from corpora import prepared, write
from pair_files import aspect_xml, pair_splits, triplet_lines, write_pair_corpora


@pytest.fixture(autouse=True)
def corpora(empty_folder):
    write_pair_corpora()


def test_triplets_are_read_in_the_order_of_the_text():
    line = "Rude staff , but great fish tacos .####[([5, 6], [4], 'POS'), ([1], [0], 'NEG')]"
    [example] = read_triplets(write("one.txt", line))
    assert example.plan.steps == (Step("staff", "negative", "Rude"), Step("fish tacos", "positive", "great"))


def test_a_term_is_whole_words_even_inside_a_compound():
    terms = '<aspectTerm from="14" to="21" polarity="Negative" term="service"/>'
    terms += '<aspectTerm from="9" to="13" polarity="conflict" term="food"/>'
    text = "It's bad food/service &amp; all."
    xml = f"<sentences><sentence><text>{text}</text>{terms}</sentence><sentence/></sentences>"
    example, left_out = read_aspect_terms(write("one.xml", xml))
    assert example.text == "It 's bad food / service & all ."
    assert example.text.split()[example.places[0].aspect.start] == "service"
    assert (example.plan.steps, left_out) == ((Step("service", "negative"),), "no aspect")


@pytest.mark.parametrize(("dataset", "name"), [("triples", "test.txt"), ("terms", "test.xml")])
def test_a_file_as_windows_saves_it_gives_the_same_data(dataset, name):
    clean = prepared(dataset).summary.fingerprint
    write(name, "\ufeff" + Path(name).read_text().replace("\n", "\r\n\r\n"))
    assert prepared(dataset).summary.fingerprint == clean


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("test.txt", "Good soup .", "test.txt, line 1: expected a line like"),
        ("test.txt", "\nGood soup####[([2], [0], 'POS')]", "line 2: [2] is outside this sentence of 2 words"),
        ("test.txt", "Good soup####[([1], [0], 'meh')]", "line 1: expected a line like"),
        ("test.txt", "a " * 201 + "####[([1], [0], 'POS')]", "at most 200 words"),
        ("test.txt", "", "no test examples"),
        ("test.xml", "<sentences>", "test.xml: this is not valid XML"),
        ("test.xml", "<sentences/>", "MAMS-ATSA's format"),
        (
            "test.xml",
            aspect_xml(pair_splits()["test"]).replace("<text>", "<text>x"),
            "sentence 1: the text from",
        ),
    ],
    ids=range(8),
)
def test_a_faulty_file_is_named(name, content, message):
    write(name, content)
    assert message in refusal(f"data prepare {'terms' if name.endswith('xml') else 'triples'}")


def test_the_fair_protocol_drops_a_leak_that_lookup_profits_from():
    train, _, test = pair_splits().values()
    recased = replace(test[2], sentences=(test[2].text.upper(),))
    write("train.txt", triplet_lines([*train, train[0], test[0], test[1], recased]))
    found = {}
    for protocol in ("fair", "paper"):
        rows = bench_json(
            f"data audit triples --protocol {protocol} --preset smoke --set classifier.dataset=terms"
        )
        result = bench_json(f"run --system lookup --dataset triples --protocol {protocol} --metrics bleu-4")
        found[protocol] = {row["source"]: row for row in rows}, values(result)["bleu-4"]
    counts = ("texts", "found", "test_exact", "test_normalised")
    assert [found["paper"][0]["train"][key] for key in counts] == [24, 3, 2, 3]
    assert [found["fair"][0]["train"][key] for key in counts] == [20, 3, 0, 0]
    assert found["paper"][1] > found["fair"][1] + 10
    assert "Yelp" in found["fair"][0]["the pool for pseudo labels"]["unchecked"]


def test_the_classifier_never_learns_a_held_out_text_of_the_dataset_in_use():
    write("train.xml", aspect_xml([*pair_splits(1)["train"], pair_splits()["test"][0]]))
    rows = bench_json("data audit triples --protocol paper --preset smoke --set classifier.dataset=terms")
    [row] = (row for row in rows if "classifier" in row["source"])
    assert (row["found"], row["test_normalised"]) == (1, 0)


def test_opinions_come_from_the_first_table_that_has_the_aspect_or_the_nearest():
    first = [Step("Soup", "positive", "hot"), Step("soup", "positive", "Rich")]
    second = [Step("soup", "positive", "thin"), Step("waiter", "negative", "rude")]
    steps = (Step("soup", "positive"), Step("waiters", "negative"), Step("soup", "negative"))
    filled = [OpinionTables([first, second], 0).fill(Example(Plan(str(n), steps), ())) for n in range(60)]
    drawn = [{example.plan.steps[place].opinion for example in filled} for place in range(3)]
    assert drawn == [{"hot", "rich"}, {"rude"}, set(GENERAL["negative"])]


def test_drawn_opinions_depend_on_the_seed_and_not_on_the_reference():
    def opinions(*settings):
        lines = bench(" ".join(["data export terms", *settings])).splitlines()
        return [step["opinion"] for line in lines for step in json.loads(line)["steps"]]

    first = opinions()
    write("test.xml", Path("test.xml").read_text().replace("</text>", " and so on</text>"))
    assert opinions() == first != opinions("--set pairs.seed=1")


CONTENT = triplet_lines(pair_splits()["test"]).encode()


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        ((503, b"", 0), "503"),
        ((200, CONTENT[:50], len(CONTENT)), "closed after 50"),
        ((200, CONTENT.lower(), len(CONTENT)), "its SHA-256 is"),
    ],
    ids=["busy", "connection lost", "another file"],
)
def test_a_download_is_checked_and_never_half_written(server, tmp_path, failure, message):
    server.replies = [failure, (200, CONTENT, len(CONTENT))]
    files = 'train = "train.txt"\nvalidation = "validation.txt"\ntest = "far/test.txt"\n'
    digest = hashlib.sha256(CONTENT).hexdigest()
    url = f"http://127.0.0.1:{server.server_port}/pinned"
    write("bench.toml", f'[datasets.aste]\n{files}url = "{url}"\nsha256."far/test.txt" = "{digest}"')
    error = refusal("data prepare aste")
    assert message in error
    assert "data/aste/far/test.txt" in error
    assert not list((tmp_path / "cache").rglob("test.txt"))
    assert bench_json("data prepare aste") == bench_json("data prepare aste")
    assert server.paths == ["/pinned/far/test.txt"] * 2


def test_the_real_splits_have_the_published_sizes_and_the_known_leak(real_data, monkeypatch):
    monkeypatch.setenv("BENCH_DATA", str(real_data))
    write("bench.toml", "transformer.pseudo_labels.sentences = 0\nscoring.sentence = []")
    assert list(prepared("mams").summary.sizes.values()) == [4297, 500, 500, 0]
    for protocol, expected in (("paper", (2728, 260, 266)), ("fair", (1270, 0, 0))):
        train = bench_json(f"data audit aste --protocol {protocol}")[0]
        assert (train["texts"], train["test_exact"], train["test_normalised"]) == expected
        assert prepared("aste", protocol=protocol).summary.sizes["test"] == 1140


def test_a_held_out_sentence_lends_no_opinion_to_its_own_plan():
    leaked = pair_splits(1)["test"][0]
    write("train.txt", triplet_lines([leaked, pair_splits()["train"][0]]))
    write("test.xml", aspect_xml([leaked]))
    gold = [step.opinion.lower() for step in leaked.plan.steps]
    for protocol, leaks in (("paper", True), ("fair", False)):
        [example] = prepared("terms", "pairs.extracted_opinions=false", protocol=protocol).split("test")
        assert ([step.opinion for step in example.plan.steps] == gold) == leaks
