"""PPLM's step, for a batch. Shapes: N rows, H heads of size D, t positions so far, K the largest bag."""

import math

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from bench.decoding import Decoder, State
from bench.pieces import Pieces
from bench.systems.pplm.config import Steering
from bench.systems.transformer.gpt2 import END_OF_TEXT, GPT2
from bench.systems.transformer.network import check_positions

Past = tuple[Tensor, ...]  # for each layer, its keys [N, H, t, D] and then its values

_TINY = 1e-15


def steered_decoder(
    gpt2: GPT2, pieces: Pieces, bags: list[list[int]], config: Steering
) -> tuple[Decoder, State]:
    sizes, mark, table = gpt2.model.config, pieces.mark(END_OF_TEXT), gpt2.model.wte.weight
    check_positions(config.max_tokens, sizes.n_positions)
    steers, parts = bool(config.step_size and config.iterations), 2 * sizes.n_layer

    def step(tokens: Tensor, state: State) -> tuple[Tensor, State]:
        bag, norms, plain_past, steered_past = state[0], state[1], state[2 : 2 + parts], state[2 + parts :]
        plain, new = predict(gpt2, tokens, plain_past)
        plain_past = _extended(plain_past, new)
        if not (steers and steered_past[0].shape[2]):  # the first token has no cache to change
            return plain, (bag, norms, *plain_past, *(plain_past if steers else ()))
        steered_past, norms = steer(gpt2, tokens, steered_past, plain, bag, norms, config)
        steered, new = predict(gpt2, tokens, steered_past)
        return plain.lerp(steered, config.fusion), (bag, norms, *plain_past, *_extended(steered_past, new))

    bag = pad_sequence([torch.tensor(own, dtype=torch.long) for own in bags], True, -1).to(table.device)
    empty = table.new_zeros(len(bags), sizes.n_head, 0, sizes.n_embd // sizes.n_head)
    state = (bag, table.new_zeros(len(bags), sizes.n_layer), *[empty] * (2 * parts))
    return Decoder(step, mark, mark, config, sorted(set(pieces.marks()) - {mark})), state


def steer(
    gpt2: GPT2, tokens: Tensor, past: Past, plain: Tensor, bag: Tensor, norms: Tensor, config: Steering
) -> tuple[Past, Tensor]:
    """The changed cache, and each layer's largest gradient norm so far [N, layers]. Rows never mix."""
    has_bag, first = (bag >= 0).any(1), -config.window
    past = tuple(part.clone() for part in past)
    for _ in range(config.iterations):
        with torch.enable_grad():
            leaves = tuple(part.detach().requires_grad_() for part in past)
            log_p = predict(gpt2, tokens, leaves)[0]
            in_bag = log_p.gather(1, bag.clamp(min=0)).masked_fill((bag < 0) & has_bag[:, None], -math.inf)
            loss = config.kl_weight * (log_p.exp() * (log_p - plain)).sum(1) - in_bag.logsumexp(1)
            gradients = [part[:, :, first:] for part in torch.autograd.grad(loss[has_bag].sum(), leaves)]
        sizes = torch.stack([torch.linalg.vector_norm(part, dim=(1, 2, 3)) for part in gradients], 1)
        norms = torch.maximum(norms, sizes.unflatten(1, (-1, 2)).norm(dim=2))
        rates = config.step_size / (norms + _TINY) ** config.gamma
        for number, (part, gradient) in enumerate(zip(past, gradients, strict=True)):
            part[:, :, first:].addcmul_(gradient, rates[:, number // 2, None, None, None], value=-1)
    return past, norms


def predict(gpt2: GPT2, tokens: Tensor, past: Past) -> tuple[Tensor, Past]:
    """The next token's log-probabilities, and the keys and values of `tokens`."""
    new: list[Tensor] = []

    def attend(layer: int, *projected: Tensor) -> Tensor:
        # The cache and the new token are scored apart, so that the cache is never copied.
        queries, keys, values = (gpt2.heads.split(part[:, None]) for part in projected)
        new.extend([keys, values])
        scores = torch.cat([queries @ past[2 * layer].mT, (queries * keys).sum(3, keepdim=True)], 3)
        weights = (scores / math.sqrt(keys.shape[3])).softmax(3)
        return (weights[..., :-1] @ past[2 * layer + 1] + weights[..., -1:] * values).flatten(1)

    states = gpt2(tokens, torch.full_like(tokens, past[0].shape[2]), attend)
    return gpt2.logits(states).log_softmax(1), tuple(new)


def _extended(past: Past, new: Past) -> Past:
    return tuple(torch.cat(pair, 2) for pair in zip(past, new, strict=True))
