import pytest

from bench.metrics.length import Length
from text_cases import per_output, score


@pytest.mark.parametrize(
    ("outputs", "lengths", "mean", "empty"),
    [
        (["Cold, flat beer."], [5], 5, 0),
        (["I did n't go"], [3], 3, 0),
        (["the soup was very cold", ""], [5, 0], 2.5, 1),
        ([" \n", ""], [0, 0], 0, 2),
    ],
)
def test_values(outputs, lengths, mean, empty):
    result = score(Length, outputs)
    assert (per_output(result), result.value, result.notes) == (lengths, mean, {"empty": empty})
