"""The parts that the five recurrent systems share."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from bench import Example, Plan, Step, TrainingData
from bench.systems.recurrent.cells import Recurrent
from bench.systems.recurrent.packing import Packing
from bench.systems.recurrent.reviews import Sequences
from bench.systems.recurrent.vocabulary import END, SPECIAL_WORDS, START, UNKNOWN, Vocabulary
from tiny import Review, as_arrays, as_lists, assert_close, randomise

SEQUENCES = st.lists(st.lists(st.integers(3, 99), min_size=1, max_size=5), min_size=1, max_size=4)
PICKS = st.lists(st.integers(0, 99), min_size=1, max_size=5)


def contents(reviews):
    arrays = reviews.attributes, reviews.counts, reviews.starts, reviews.labels
    return [array.tolist() for array in arrays], as_lists(reviews.words)


@given(st.lists(st.lists(st.integers(0, 99), max_size=4), min_size=1, max_size=5), PICKS)
def test_sequences_index_like_lists(lists, picks):
    rows = np.array(picks) % len(lists)
    assert as_lists(Sequences.of(lists)) == lists
    assert as_lists(Sequences.of(lists)[rows]) == [lists[row] for row in rows]


@given(st.lists(SEQUENCES, min_size=1, max_size=3), PICKS)
def test_reviews_index_and_add_like_lists(texts, picks):
    plain = [Review((r, r + 1, 3), [(r, s) for s in range(len(text))], text) for r, text in enumerate(texts)]
    reviews, rows = as_arrays(plain), np.array(picks) % len(plain)
    chosen = [plain[row] for row in rows]
    assert contents(reviews[rows]) == contents(as_arrays(chosen))
    assert contents(reviews[rows] + reviews) == contents(as_arrays(chosen + plain))
    assert reviews.owners.tolist() == [r for r, text in enumerate(texts) for _ in text]
    whole = [[word for sentence in text for word in [*sentence, END]] for text in texts]
    assert as_lists(reviews.words.joined(reviews.counts)) == whole
    assert reviews.lengths.tolist() == list(map(len, whole))


@given(SEQUENCES)
def test_packing_goes_step_by_step_with_the_longest_first(lists):
    sequences = Sequences.of(lists)
    packing = Packing(sequences.lengths, torch.device("cpu"))
    order = sorted(range(len(lists)), key=lambda row: -len(lists[row]))
    places = [(row, step) for step in range(5) for row in order if step < len(lists[row])]
    packed = packing.pack(sequences.values)
    assert packed.tolist() == [lists[row][step] for row, step in places]
    assert packing.sizes == np.bincount([step for _, step in places]).tolist()
    assert packing.previous(sequences).tolist() == [[START, *lists[row]][step] for row, step in places]
    assert packing.spread(torch.arange(len(lists))).tolist() == [row for row, _ in places]
    assert packing.take(packed).tolist() == sequences.values.tolist()
    assert packing.last(packed).tolist() == [ids[-1] for ids in lists]
    assert packing.sum(packed).tolist() == [sum(ids) for ids in lists]
    assert packing.mean(packed[:, None])[:, 0].tolist() == pytest.approx([np.mean(ids) for ids in lists])


@pytest.mark.parametrize("layers", [1, 3])
@pytest.mark.parametrize("kind", ["gru", "lstm"])
def test_recurrent_equals_torchs_own(device, kind, layers):
    ours = randomise(Recurrent(kind, 3, 4, layers)).to(device, torch.float64)
    theirs = {"gru": nn.GRU, "lstm": nn.LSTM}[kind](3, 4, layers).double()
    shared = {
        name.replace("l0", f"l{depth}"): weight
        for depth, layer in enumerate(ours.layers)
        for name, weight in layer.named_parameters()
    }
    theirs.load_state_dict(shared)
    torch.manual_seed(0)
    lengths, width = np.array([2, 5, 1, 5, 3]), layers * (2 if kind == "lstm" else 1)
    inputs, first = (
        torch.randn(s, dtype=torch.float64, requires_grad=True) for s in ((16, 3), (5, width, 4))
    )
    expected, final = [], []
    for sequence, state in zip(inputs.split(lengths.tolist()), first, strict=True):
        outputs, state = theirs(sequence, state.chunk(2) if kind == "lstm" else state)
        expected.append(outputs)
        final.append(torch.cat(state) if kind == "lstm" else state)
    expected = torch.cat(expected)

    packing = Packing(lengths, torch.device(device))
    packed, start = inputs[packing.host_source].to(device), first.to(device)
    actual = packing.take(ours(packed, packing, start))
    assert_close(actual, expected)
    direction = torch.randn_like(expected)
    assert_close(
        torch.autograd.grad(actual, [inputs, first, *shared.values()], direction.to(device)),
        torch.autograd.grad(expected, [inputs, first, *map(theirs.get_parameter, shared)], direction),
    )
    with torch.no_grad():
        assert_close(ours.state_after(packed, packing, start), torch.stack(final))
        state = start[1:2]
        for position in range(2, 7):
            output, state = ours.step(inputs[position, None].to(device), state)
            assert_close(output[0], expected[position])
        assert_close(state[0], final[1])


def test_the_first_state_is_cut_into_layers_and_cells_start_at_zero():
    hidden = torch.tensor([[1.0, 2, 3, 4]])
    assert Recurrent("gru", 1, 2, 2).start(hidden).tolist() == [[[1, 2], [3, 4]]]
    assert Recurrent("lstm", 1, 2, 2).start(hidden).tolist() == [[[1, 2], [3, 4], [0, 0], [0, 0]]]


STEPS = (Step("service", "negative"), Step("food", "positive"))
DATA = TrainingData(
    train=[Example(Plan("1", STEPS, "bob", "inn", 4), ("Rude staff.", "Good soup, good bread."))],
    validation=[Example(Plan("2", STEPS[:1], "eve", "pub", None), ("Slow slow slow slow slow soup",))],
    pool=[Example(Plan("3", (), "ann", None, 1), ("Good soup.", "Good"))],
    aspects=("food", "service"),
)


@pytest.mark.parametrize(
    ("min_count", "max_words", "words"),
    [(2, 99, ["good", ".", "soup"]), (1, 2, ["good", "."]), (99, 1, ["good"])],
)
def test_the_vocabulary_has_the_commonest_words_of_train_and_pool(min_count, max_words, words):
    expected = Vocabulary([*SPECIAL_WORDS, *words], ["ann", "bob"], ["inn"], ["food", "service"])
    assert Vocabulary.learn(DATA, min_count, max_words) == expected


def test_the_vocabulary_encodes_what_it_lacks_as_unknown():
    vocabulary = Vocabulary.learn(DATA, 2, 99)
    reviews = vocabulary.encode([*DATA.train, *DATA.validation, *DATA.pool])
    assert vocabulary.attribute_counts == (3, 2, 6)
    assert reviews.attributes.tolist() == [[2, 1, 4], [0, 0, 0], [1, 0, 1]]
    assert reviews.labels.tolist() == [[1, 2], [0, 0], [1, 2], [2, 3], [2, 3]]
    assert as_lists(reviews.words)[:2] == [[UNKNOWN, UNKNOWN, 4, END], [3, 5, UNKNOWN, 3, UNKNOWN, 4, END]]
    assert (vocabulary.text([3, 5, 4]), vocabulary.step(1, 2)) == ("good soup.", STEPS[0])
    plans = vocabulary.encode_plans([DATA.pool[0].plan, DATA.train[0].plan])
    assert contents(plans) == ([[[1, 0, 1], [2, 1, 4]], [0, 2], [0, 0], [[1, 2], [0, 0]]], [[], []])
