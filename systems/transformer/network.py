"""What a fine-tuned transformer must do."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from bench import Example, Output, Plan, UserError
from bench.decoding import Decoder, State
from bench.pieces import Pieces
from bench.systems.transformer.config import PromptedDecoding


@dataclass(frozen=True)
class Encoded:
    source: list[int]
    target: list[int]
    """It ends with the token that stops decoding."""


Item = TypeVar("Item", bound=Encoded)


class Network(nn.Module, ABC, Generic[Item]):
    def __init__(self, pieces: Pieces) -> None:
        super().__init__()
        self.pieces = pieces

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @abstractmethod
    def source(self, plan: Plan) -> list[int]: ...

    @abstractmethod
    def encode(self, examples: Sequence[Example]) -> list[Item]: ...

    @abstractmethod
    def text_loss(self, items: Sequence[Item]) -> Tensor:
        """The summed negative log-likelihood of the targets, as decoding would meet them."""

    def loss(self, items: Sequence[Item]) -> Tensor:
        """What training minimises, summed over the items."""
        return self.text_loss(items)

    @abstractmethod
    def decoder(self, plans: Sequence[Plan], decoding: PromptedDecoding) -> tuple[Decoder, State]: ...

    def output(self, tokens: list[int]) -> Output:
        return Output(self.pieces.text(tokens))

    def write(self, plans: Sequence[Plan], decoding: PromptedDecoding, seeds: Sequence[int]) -> list[Output]:
        prompts = openings(plans, self.pieces, decoding.prompt_tokens)
        return list(map(self.output, decode(*self.decoder(plans, decoding), seeds, prompts)))


def openings(plans: Sequence[Plan], pieces: Pieces, tokens: int) -> list[list[int]]:
    return [pieces.ids(plan.opening)[:tokens] for plan in plans]


def decode(decoder: Decoder, state: State, seeds: Sequence[int], prompts: list[list[int]]) -> list[list[int]]:
    """Each output starts with its prompt."""
    if not any(prompts):
        return decoder(state, seeds)

    def step(tokens: Tensor, state: State) -> tuple[Tensor, State]:
        logits, inner = decoder.step(tokens, state[1:])
        if state[0].shape[1]:
            forced = state[0][:, :1]
            only = torch.full_like(logits, -math.inf).scatter_(1, forced.clamp(min=0), 0.0)
            logits = torch.where(forced < 0, logits, only)
        return logits, (state[0][:, 1:], *inner)

    allowed = [[token for token in prompt if token not in decoder.banned] for prompt in prompts]
    waiting = pad_sequence([torch.tensor(prompt, dtype=torch.long) for prompt in allowed], True, -1)
    return replace(decoder, step=step)((waiting.to(state[0].device), *state), seeds)


def check_positions(needed: int, most: int) -> None:
    if needed > most:
        raise UserError(f"A plan and its text need {needed} tokens, and this backbone has room for {most}.")


def pair_list(plan: Plan) -> str:
    """The source text of AlSeCond's baselines."""
    return ", ".join(f"{step.aspect} is {step.opinion or step.sentiment}" for step in plan.steps)
