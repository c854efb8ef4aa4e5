"""Cross-entropy through a large output layer, without ever holding all the logits."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

# Logits per chunk: on a CPU they should stay in the cache; on a GPU, few kernels matter more.
_CHUNK = {"cpu": 1 << 21, "cuda": 1 << 28}

OutputLayer = torch.nn.Linear | torch.nn.Embedding  # the second, where input and output share a table


def word_loss(
    states: Tensor, layer: OutputLayer, targets: Tensor, weights: Tensor | None = None, smoothing: float = 0.0
) -> Tensor:
    """The sum over rows of `weights * cross_entropy(layer(states), targets)`. Weights get no gradient."""
    if weights is None:
        weights = torch.ones_like(targets, dtype=layer.weight.dtype)
    if not (torch.is_grad_enabled() or smoothing):
        return -(word_log_probabilities(states, layer, targets) * weights).sum()
    apply: Callable[..., Tensor] = _WordLoss.apply
    return apply(states, layer.weight, getattr(layer, "bias", None), targets, weights, smoothing)


@torch.no_grad()
def word_log_probabilities(states: Tensor, layer: OutputLayer, targets: Tensor) -> Tensor:
    """log p(target) for each row. `targets` is [rows], or [rows, K] for several to a row."""
    chunks = _chunks(states, _lowered(layer.weight), getattr(layer, "bias", None))
    several = targets.view(len(states), -1)
    return torch.cat([log_p.gather(1, several[rows]) for rows, log_p in chunks]).view_as(targets)


def _lowered(tensor: Tensor) -> Tensor:
    """Once, where autocast would do it again for each chunk."""
    device = tensor.device.type
    is_on = torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device)
    return tensor.to(torch.get_autocast_dtype(device)) if is_on else tensor


def _chunks(states: Tensor, matrix: Tensor, bias: Tensor | None) -> Iterator[tuple[slice, Tensor]]:
    size = max(256, _CHUNK.get(states.device.type, _CHUNK["cuda"]) // len(matrix))
    for start in range(0, len(states), size):
        rows = slice(start, start + size)
        logits = torch.nn.functional.linear(states[rows], matrix, bias)
        yield rows, logits.log_softmax(1, dtype=torch.promote_types(logits.dtype, torch.float32))


class _WordLoss(torch.autograd.Function):
    """Takes the gradients in the forward pass, while each chunk of probabilities is still at hand."""

    @staticmethod
    def forward(
        context: Any,
        states: Tensor,
        matrix: Tensor,
        bias: Tensor | None,
        targets: Tensor,
        weights: Tensor,
        smoothing: float,
    ) -> Tensor:
        loss, d_states = matrix.new_zeros(()), torch.empty_like(states)
        d_matrix = torch.zeros_like(matrix) if context.needs_input_grad[1] else None
        d_bias = None if bias is None else torch.zeros_like(bias)
        states, matrix = _lowered(states), _lowered(matrix)
        for rows, log_p in _chunks(states, matrix, bias):
            target, weight = targets[rows, None], weights[rows, None]
            loss -= (1 - smoothing) * (log_p.gather(1, target) * weight).sum()
            if smoothing:
                loss -= smoothing * (log_p.mean(1, keepdim=True) * weight).sum()
            # The gradient of the logits is weight * (p - one-hot); the weight goes on the narrow side.
            error = log_p.exp_().scatter_add_(1, target, torch.full_like(weight, smoothing - 1))
            error = (error.sub_(smoothing / len(matrix)) if smoothing else error).to(matrix.dtype)
            d_states[rows] = (error @ matrix) * weight
            if d_matrix is not None:
                d_matrix += error.T @ (states[rows] * weight).to(matrix.dtype)
            if d_bias is not None:
                d_bias += (weight.T.to(matrix.dtype) @ error)[0]
        context.gradients = d_states, d_matrix, d_bias
        return loss

    @staticmethod
    def backward(context: Any, d_loss: Tensor) -> tuple[Tensor | None, ...]:
        return *(None if part is None else part * d_loss for part in context.gradients), None, None, None
