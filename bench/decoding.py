"""The one decoder: greedy, sampling and beam search over a step that a system supplies."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from bench.training.config import Decoding

State = tuple[Tensor, ...]  # each has one row for each sequence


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
        if self.config.strategy == "beam":
            return self._search(tokens, state)
        return self._draw(tokens, state, seeds)

    def _draw(self, tokens: Tensor, state: State, seeds: Sequence[int]) -> list[list[int]]:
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
            scores, inner = self._scores(tokens, state[2:])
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

    def _search(self, tokens: Tensor, state: State) -> list[list[int]]:
        config, device = self.config, tokens.device
        results: list[list[int]] = [[] for _ in tokens]
        rows = torch.arange(len(tokens), device=device)  # the examples still being searched
        totals = torch.zeros(len(rows), 1, device=device)  # [examples, beams]
        best = torch.full((len(rows),), -math.inf, device=device)  # each example's best finished score
        for length in range(1, config.max_tokens + 1):
            scores, state = self._scores(tokens, state)
            width, vocabulary = totals.shape[1], scores.shape[1]
            first_beam = torch.arange(len(rows), device=device)[:, None] * width
            candidates = totals[:, :, None] + scores.view(len(rows), width, vocabulary)
            # A hypothesis may end only if it would have been among the beams.
            top, index = candidates.flatten(1).topk(min(config.beams, width * vocabulary))
            if length < config.max_tokens:
                top = top.masked_fill(index % vocabulary != self.end, -math.inf)
            score, place = (top / length**config.length_penalty).max(1, keepdim=True)
            winner, better = index.gather(1, place), score[:, 0] > best
            finished = torch.cat(
                [tokens[(first_beam + winner // vocabulary)[:, 0], 1:], winner % vocabulary], 1
            )
            for row, sequence in zip(rows[better].tolist(), finished[better].tolist(), strict=True):
                results[row] = sequence[:-1] if sequence[-1] == self.end else sequence
            best = torch.maximum(best, score[:, 0])

            candidates[:, :, self.end] = -math.inf
            totals, index = candidates.flatten(1).topk(top.shape[1])
            hopeful = totals[:, 0] / config.max_tokens**config.length_penalty > best
            if not hopeful.any():
                break
            parents = (first_beam + index // vocabulary)[hopeful].flatten()
            # With more beams than allowed tokens, the spare ones must still feed the step a valid input.
            chosen = (index % vocabulary).masked_fill(totals.isinf(), self.start)
            tokens = torch.cat([tokens[parents], chosen[hopeful].view(-1, 1)], 1)
            rows, totals, best, state = rows[hopeful], totals[hopeful], best[hopeful], _select(state, parents)
        return results

    def _scores(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        """Log-probabilities of the next token, at minus infinity where it is not allowed."""
        logits, state = self.step(tokens[:, -1], state)
        scores = logits.float().log_softmax(1)
        written, size = tokens[:, 1:], self.config.no_repeat_ngram
        scores[:, list(self.banned)] = -math.inf
        if written.shape[1] < self.config.min_tokens:
            scores[:, self.end] = -math.inf
        if 0 < size <= written.shape[1]:
            ngrams = written.unfold(1, size, 1)  # [B, N, size]
            repeats = (ngrams[:, :, :-1] == written[:, None, written.shape[1] - size + 1 :]).all(2)
            scores.scatter_add_(1, ngrams[:, :, -1], torch.where(repeats, -math.inf, 0.0))
        return scores, state


def _sample(scores: Tensor, uniforms: Tensor, config: Decoding) -> Tensor:
    """Invert each row's cumulative distribution at its own random number."""
    tokens = None
    if config.top_k or config.top_p < 1:
        scores, tokens = scores.topk(min(config.top_k or scores.shape[1], scores.shape[1]))
    probabilities = (scores / config.temperature).softmax(1)
    if config.top_p < 1:
        probabilities = probabilities * (probabilities.cumsum(1) - probabilities < config.top_p)
    cumulative = probabilities.double().cumsum(1)
    chosen = (cumulative <= uniforms[:, None] * cumulative[:, -1:]).sum(1)
    return chosen if tokens is None else tokens.gather(1, chosen[:, None])[:, 0]


def _select(state: State, rows: Tensor) -> State:
    return tuple(part[rows] for part in state)
