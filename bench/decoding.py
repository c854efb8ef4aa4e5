"""The one decoder: greedy, sampling and beam search over a step that a system supplies."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from bench.training.config import Decoding

State = tuple[Tensor, ...]  # each has one row for each sequence

_BLOCK = 128


@dataclass(frozen=True)
class Decoder:
    step: Callable[[Tensor, State], tuple[Tensor, State]]
    """From the last tokens [B] and a state, to the next logits [B, V] and state."""
    start: int
    end: int
    config: Decoding
    banned: Sequence[int] = ()

    def __call__(self, state: State, seeds: Sequence[int]) -> list[list[int]]:
        """Tokens for each row, without `start` and `end`. A row depends on its own state and seed alone."""
        tokens = torch.full((len(seeds), 1), self.start, device=state[0].device)
        banned = torch.tensor(self.banned, dtype=torch.long, device=tokens.device)
        if self.config.strategy == "beam":
            return self._search(tokens, state, banned, seeds)
        return self._draw(tokens, state, banned, seeds)

    def _draw(self, tokens: Tensor, state: State, banned: Tensor, seeds: Sequence[int]) -> list[list[int]]:
        config = self.config
        dice = np.stack([np.random.default_rng(seed).random(config.max_tokens, np.float32) for seed in seeds])
        state = (
            torch.from_numpy(dice).to(tokens.device),
            torch.arange(len(seeds), device=tokens.device),
            *state,
        )
        results: dict[int, list[int]] = {}
        for position in range(config.max_tokens):
            uniforms, rows = state[:2]
            scores, inner = self._scores(tokens, state[2:], banned)
            greedy = config.strategy == "greedy"
            chosen = scores.argmax(1) if greedy else _sample(scores, uniforms[:, position], config)
            state = (uniforms, rows, *inner)
            if (ended := chosen == self.end).any():
                results |= zip(rows[ended].tolist(), tokens[ended, 1:].tolist(), strict=True)
                tokens, chosen, state = tokens[~ended], chosen[~ended], _select(state, ~ended)
            tokens = torch.cat([tokens, chosen[:, None]], 1)
            if not len(tokens):
                break
        results |= zip(state[1].tolist(), tokens[:, 1:].tolist(), strict=True)
        return [results[row] for row in range(len(seeds))]

    def _search(self, tokens: Tensor, state: State, banned: Tensor, seeds: Sequence[int]) -> list[list[int]]:
        config, device = self.config, tokens.device
        results: list[list[int]] = [[] for _ in tokens]
        rows = torch.arange(len(tokens), device=device)  # the examples still being searched
        totals = torch.zeros(len(rows), 1, device=device)  # [examples, beams]
        best = torch.full((len(rows),), -math.inf, device=device)  # each example's best finished score
        noise = _beam_noise(seeds, config).to(device) if config.beam_noise else None
        lengths = torch.arange(config.max_tokens + 1, device=device)
        rewards = config.token_reward * lengths.clamp(max=config.rewarded_tokens)
        divisors = lengths**config.length_penalty
        for length in range(1, config.max_tokens + 1):
            scores, state = self._scores(tokens, state, banned)
            # No beam can give more candidates than there are beams, and its end.
            scores, words = _top(scores, min(config.beams + 1, scores.shape[1]))
            width, offered = totals.shape[1], scores.shape[1]
            if noise is not None:
                scores = scores + noise[rows, length - 1, :width, :offered].flatten(0, 1)
            first_beam = torch.arange(len(rows), device=device)[:, None] * width
            candidates, words = (totals.view(-1, 1) + scores).view(len(rows), -1), words.view(len(rows), -1)
            # A hypothesis may end only if it would have been among the beams.
            top, index = candidates.topk(min(config.beams, width * offered))
            if length < config.max_tokens:
                top = top.masked_fill(words.gather(1, index) != self.end, -math.inf)
            score, place = ((top + rewards[length]) / divisors[length]).max(1, keepdim=True)
            winner, better = index.gather(1, place), score[:, 0] > best
            finished = torch.cat(
                [tokens[(first_beam + winner // offered)[:, 0], 1:], words.gather(1, winner)], 1
            )
            for row, sequence in zip(rows[better].tolist(), finished[better].tolist(), strict=True):
                results[row] = sequence[:-1] if sequence[-1] == self.end else sequence
            best = torch.maximum(best, score[:, 0])

            totals, index = candidates.masked_fill(words == self.end, -math.inf).topk(top.shape[1])
            # The most that a beam could score at each later length, were its other tokens certain.
            ceilings = (totals[:, :1] + rewards[length + 1 :]) / divisors[length + 1 :]
            hopeful = (ceilings > best[:, None]).any(1)
            if not hopeful.any():
                break
            parents = (first_beam + index // offered)[hopeful].flatten()
            # With more beams than allowed tokens, the spare ones must still feed the step a valid input.
            chosen = words.gather(1, index).masked_fill(totals.isinf(), self.start)
            tokens = torch.cat([tokens[parents], chosen[hopeful].view(-1, 1)], 1)
            rows, totals, best, state = rows[hopeful], totals[hopeful], best[hopeful], _select(state, parents)
        return results

    def _scores(self, tokens: Tensor, state: State, banned: Tensor) -> tuple[Tensor, State]:
        """Log-probabilities of the next token, at minus infinity where it is not allowed."""
        logits, state = self.step(tokens[:, -1], state)
        scores = logits.float().log_softmax(1)
        written, size = tokens[:, 1:], self.config.no_repeat_ngram
        scores.index_fill_(1, banned, -math.inf)
        if written.shape[1] < self.config.min_tokens:
            scores[:, self.end] = -math.inf
        if 0 < size <= written.shape[1]:
            ngrams = written.unfold(1, size, 1)  # [B, N, size]
            repeats = (ngrams[:, :, :-1] == written[:, None, written.shape[1] - size + 1 :]).all(2)
            scores.scatter_add_(1, ngrams[:, :, -1], torch.where(repeats, -math.inf, 0.0))
        return scores, state


def _beam_noise(seeds: Sequence[int], config: Decoding) -> Tensor:
    """[examples, steps, beams, candidates], with a mean of zero so that it favours no length."""
    shape = config.max_tokens, config.beams, config.beams + 1
    draws = np.stack([np.random.default_rng(seed).gumbel(-np.euler_gamma, size=shape) for seed in seeds])
    return config.beam_noise * torch.from_numpy(draws).float()


def _sample(scores: Tensor, uniforms: Tensor, config: Decoding) -> Tensor:
    """Invert each row's cumulative distribution at its own random number."""
    tokens = None
    if config.top_k or config.top_p < 1:
        scores, tokens = _top(scores, min(config.top_k or scores.shape[1], scores.shape[1]))
    probabilities = (scores / config.temperature).softmax(1)
    if config.top_p < 1:
        probabilities = probabilities * (probabilities.cumsum(1) - probabilities < config.top_p)
    cumulative = probabilities.double().cumsum(1)
    chosen = (cumulative <= uniforms[:, None] * cumulative[:, -1:]).sum(1)
    return chosen if tokens is None else tokens.gather(1, chosen[:, None])[:, 0]


def _top(scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`topk` of each row. A CPU finds blocks' maxima far faster, and the top lie in the best blocks."""
    whole = scores.shape[1] // _BLOCK * _BLOCK
    if scores.is_cuda or whole < 4 * count * _BLOCK:
        return tuple(scores.topk(count))  # type: ignore[return-value]
    blocks = scores[:, :whole].unflatten(1, (-1, _BLOCK)).amax(2).topk(count).indices
    inside = (blocks[:, :, None] * _BLOCK + torch.arange(_BLOCK)).flatten(1)
    columns = torch.cat([inside, torch.arange(whole, scores.shape[1]).expand(len(scores), -1)], 1)
    top, places = scores.gather(1, columns).topk(count)
    return top, columns.gather(1, places)


def _select(state: State, rows: Tensor) -> State:
    return tuple(part[rows] for part in state)
