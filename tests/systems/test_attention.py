import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.utils.flop_counter import FlopCounterMode

from bench.systems.transformer.attention import Heads, Layout, Whole

CPU, HEADS, SIZE = torch.device("cpu"), 12, 2


def attend(asked, known, rows, dropout=0.0):
    queries, keys = Layout(asked, CPU), Layout(known, CPU)
    return Whole(Heads(HEADS, dropout=dropout), queries, keys, keys.everything)(0, *rows)


def random_rows(asked, known):
    torch.manual_seed(0)
    return [torch.randn(sum(lengths), HEADS * SIZE) for lengths in (asked, known, known)]


@given(st.lists(st.tuples(st.integers(1, 60), st.integers(1, 60)), min_size=1, max_size=9))
def test_each_sequence_attends_as_it_would_alone(sizes):
    asked, known = zip(*sizes, strict=True)
    rows, alone = random_rows(asked, known), []
    for own in zip(rows[0].split(asked), rows[1].split(known), rows[2].split(known), strict=True):
        queries, keys, values = (part.view(-1, HEADS, SIZE).transpose(0, 1) for part in own)
        alone.append(((queries @ keys.mT / SIZE**0.5).softmax(2) @ values).transpose(0, 1).flatten(1))
    torch.testing.assert_close(attend(asked, known, rows), torch.cat(alone))


def test_one_long_sequence_does_not_pad_the_others():
    lengths = [200, *[10] * 31]
    with FlopCounterMode(display=False) as counter:
        attend(lengths, lengths, random_rows(lengths, lengths), dropout=0.1)
    assert counter.get_total_flops() == 4 * HEADS * SIZE * sum(length**2 for length in lengths)
