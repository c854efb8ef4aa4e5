import itertools
from collections import Counter

import pytest
import torch

from bench.decoding import Decoder, _top
from bench.training.config import Decoding

START, END, WORDS = 0, 1, 5


def table(device="cpu", rows=6):
    """A model for each row, whose logits depend on the position and the last token."""
    return 2 * torch.randn(rows, 12, WORDS, WORDS, generator=torch.Generator().manual_seed(0)).to(device)


def decode(models, seeds=None, **settings):
    def step(tokens, state):
        rows, place = state
        return models[rows, place, tokens], (rows, place + 1)

    rows = torch.arange(len(models), device=models.device)
    decoder = Decoder(step, START, END, Decoding(**{"max_tokens": 4, **settings}), banned=[START])
    return decoder((rows, torch.zeros_like(rows)), seeds or range(len(models)))


def log_probability(model, tokens):
    pairs = itertools.pairwise([START, *tokens])
    return sum(float(model[place, last].log_softmax(0)[token]) for place, (last, token) in enumerate(pairs))


def test_greedy_takes_the_likeliest_allowed_token(device):
    models = table(device)
    for model, written in zip(models, decode(models, min_tokens=2), strict=True):
        expected = [START]
        while len(expected) <= 4 and expected[-1] != END:
            allowed = range(END if len(expected) > 2 else END + 1, WORDS)
            expected.append(max(allowed, key=lambda token: model[len(expected) - 1, expected[-1], token]))
        assert written == [token for token in expected[1:] if token != END]


@pytest.mark.parametrize(("penalty", "reward"), [(0.0, 0.0), (1.0, 0.0), (0.0, 1.5), (0.6, 2.0)])
def test_a_wide_beam_finds_what_exhaustive_search_finds(penalty, reward, device):
    models, settings = table(device, 20), {"token_reward": reward, "rewarded_tokens": 3}
    written = decode(models, strategy="beam", beams=200, length_penalty=penalty, **settings)
    texts = [
        list(words) for length in range(1, 5) for words in itertools.product(range(2, WORDS), repeat=length)
    ]
    for model, found in zip(models.cpu(), written, strict=True):
        ended = [[*text, END][:4] for text in texts]
        scores = [
            (log_probability(model, text) + reward * min(len(text), 3)) / len(text) ** penalty
            for text in ended
        ]
        assert found == texts[scores.index(max(scores))]


def test_one_beam_is_greedy():
    models = table(rows=40)
    assert decode(models, strategy="beam", beams=1, max_tokens=9) == decode(models, max_tokens=9)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [0.5, 0.3, 0.2]),
        ({"temperature": 0.5}, [25 / 38, 9 / 38, 4 / 38]),
        ({"top_k": 2}, [5 / 8, 3 / 8, 0]),
        ({"top_p": 0.6}, [5 / 8, 3 / 8, 0]),
    ],
)
def test_sampling_follows_the_distribution(settings, expected):
    models = torch.tensor([9, 9, 0.5, 0.3, 0.2]).log().expand(3000, 1, WORDS, WORDS)
    drawn = Counter(token for (token,) in decode(models, strategy="sample", max_tokens=1, **settings))
    assert [drawn[token] / 3000 for token in (2, 3, 4)] == pytest.approx(expected, abs=0.03)


def test_gumbel_noise_of_scale_one_draws_from_the_distribution():
    models = torch.tensor([9, 9, 0.5, 0.3, 0.2]).log().expand(3000, 1, WORDS, WORDS)
    drawn = Counter(token for (token,) in decode(models, strategy="beam", max_tokens=1, beam_noise=1.0))
    assert [drawn[token] / 3000 for token in (2, 3, 4)] == pytest.approx([0.5, 0.3, 0.2], abs=0.03)


@pytest.mark.parametrize(("strategy", "noise"), [("greedy", 0), ("sample", 0), ("beam", 0), ("beam", 1)])
def test_an_output_does_not_depend_on_its_batch(strategy, noise, device):
    models, settings = table(device), {"strategy": strategy, "max_tokens": 10, "beam_noise": noise}
    together = decode(models, **settings)
    assert len(set(map(len, together))) > 1
    assert together == [decode(models[row : row + 1], [row], **settings)[0] for row in range(6)]
    assert together[::-1] == decode(models.flip(0), range(5, -1, -1), **settings)


@pytest.mark.parametrize("strategy", ["greedy", "sample", "beam"])
@pytest.mark.parametrize("size", [1, 2])
def test_no_ngram_repeats(strategy, size):
    models = table()
    models[..., END] -= 20
    for written in decode(models, strategy=strategy, max_tokens=12, no_repeat_ngram=size):
        ngrams = list(zip(*(written[offset:] for offset in range(size)), strict=False))
        assert len(ngrams) == len(set(ngrams)) > 0


@pytest.mark.parametrize("size", [50, 5120, 6001])
def test_the_blockwise_top_is_torchs(size):
    scores = torch.randn(9, size, generator=torch.Generator().manual_seed(0))
    scores[0, -3:], scores[1, :6] = scores[0, -3:] + 9, scores[1, :6] + 9
    assert all(map(torch.equal, _top(scores, 6), scores.topk(6)))
