import json

import numpy as np
import pytest
import torch

from bench import UserError
from bench.datasets.pairs.extractor import Extractor, grid
from bench.datasets.pairs.extractor.model import Convolution, GridNetwork
from bench.datasets.pairs.extractor.vectors import word_vectors
from bench.datasets.pairs.pseudo_labels import PseudoLabels, PseudoLabelsConfig
from bench.examples import Place
from bench.text import identity
from commands import bench
from corpora import all_reviews, workspace, write, write_yelp, yelp_review
from pair_files import pair_splits, write_pair_corpora


def test_decoding_a_tagged_grid_gives_its_triples_back():
    for example in pair_splits()["train"]:
        sentiments = (step.sentiment for step in example.plan.steps)
        assert set(grid.triples(grid.tag(example))) == set(zip(example.places, sentiments, strict=True))


def test_one_linked_cell_makes_a_pair_and_ties_go_to_the_positive():
    tags = np.diag([grid.ASPECT, grid.ASPECT, grid.NONE, grid.OPINION, grid.NONE, grid.OPINION])
    tags[0, 3], tags[1, 3] = grid.FIRST_LINK + 2, grid.FIRST_LINK
    assert grid.triples(tags) == [(Place(range(2), range(3, 4)), "positive")]


def test_f1_is_over_all_sentences_together():
    assert grid.f1([{1, 2, 3}, set()], [{1}, {4}]) == pytest.approx(2 * (1 / 3) * (1 / 2) / (1 / 3 + 1 / 2))


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("kernel", range(1, 6))
def test_the_convolution_is_torchs(kernel):
    layer, inputs = Convolution(4, 3, kernel), torch.randn(2, 7, 4)
    theirs = torch.nn.functional.conv1d(
        inputs.mT, layer.weight.view(3, kernel, 4).mT, layer.bias, padding="same"
    )
    torch.testing.assert_close(layer(inputs), theirs.mT)


def test_padding_changes_no_tag(device):
    network = GridNetwork(5, Extractor(workspace("demo"), "demo").config).to(device).eval()
    vectors, present = torch.randn(2, 9, 5, device=device), torch.arange(9, device=device) < 4
    padded = network(vectors, present.expand(2, -1))[:, :4, :4]
    torch.testing.assert_close(
        padded, network(vectors[:, :4], present[:4].expand(2, -1)), atol=2e-3, rtol=2e-3
    )


@pytest.mark.parametrize(
    "content", ["soup 1 2\nHot 3 4\n. . . 5 6\n", "\ufeff3 2\r\nsoup 1 2 \r\n\r\nHot\t3\t4\r\n"]
)
def test_a_file_of_word_vectors(content):
    vectors = word_vectors(write("vectors.txt", content), 0, "cpu")([["Soup", "Hot", "unseen"]])
    assert vectors.tolist() == [[[1, 2], [3, 4], [0, 0]]]


def test_a_faulty_line_of_word_vectors_is_named():
    with pytest.raises(UserError, match="line 2: expected a word and 2 numbers"):
        word_vectors(write("vectors.txt", "soup 1 2\nhot 3\n"), 0, "cpu")


def test_it_learns_the_demo_grammar_and_labels_the_pool():
    config = PseudoLabelsConfig(corpus="yelp", sentences=200, max_words=150)
    stage = PseudoLabels(workspace("demo"), config)
    assert stage.findings()["extractor"]["test pair F1"] > 0.35
    assert len(stage.examples()) > 100
    assert all(step.aspect in example.text for example in stage.examples() for step in example.plan.steps)


def test_yelp_sentences_that_are_held_out_leave_the_pool():
    write_pair_corpora()
    leaked = pair_splits()["test"][0].text
    write_yelp([yelp_review(all_reviews()[0], review_id="leak", text=leaked.lower())], labels=False)
    config = PseudoLabelsConfig(corpus="yelp", sentences=5000, max_words=150)
    for protocol, kept in (("fair", False), ("paper", True)):
        pool = PseudoLabels(workspace("triples", protocol=protocol), config).pool
        assert pool.overlap >= 1
        assert (identity(leaked) in {identity(example.text) for example in pool.examples}) == kept


def test_a_corpus_without_opinions_gets_linked_ones_or_placeholders():
    write_pair_corpora()
    config = PseudoLabelsConfig(corpus="yelp", sentences=0, max_words=150)
    stage = PseudoLabels(workspace("terms", "extractor.training.epochs=60"), config)
    learnt = stage.labelled(stage.data.split("train"))
    pairs = [(e.text, *pair) for e in learnt for pair in zip(e.plan.steps, e.places, strict=True)]
    assert all(
        step.opinion in (text if place.opinion else "perfect ok terrible") for text, step, place in pairs
    )
    assert {bool(place.opinion) for _, _, place in pairs} == {True, False}


def test_the_label_command_prints_a_sentences_pairs():
    write_pair_corpora()
    write("new.txt", "".join(f"{example.text}\n" for example in pair_splits()["validation"]))
    printed = bench("data label triples --input new.txt --preset smoke --set extractor.training.epochs=60")
    rows = list(map(json.loads, printed.splitlines()))
    assert [row["text"] for row in rows] == [example.text for example in pair_splits()["validation"]]
    assert {key for row in rows for step in row["steps"] for key in step} == {
        "aspect",
        "opinion",
        "sentiment",
    }
