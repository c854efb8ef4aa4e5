"""Cross-entropy through a large output layer, without ever holding all the logits."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

# Logits per chunk: on a CPU they should stay in the cache; on a GPU, few kernels matter more.
_CHUNK = {"cpu": 1 << 21, "cuda": 1 << 28}
_FEWEST_ROWS = 768  # each chunk reads the whole layer and adds to its whole gradient
_WIDENED_ROWS = 256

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
    several, found = targets.view(len(states), -1), []
    for rows, logits in _logits(states, _lowered(layer.weight), getattr(layer, "bias", None)):
        found.append(logits.log_softmax(1, dtype=layer.weight.dtype).gather(1, several[rows]))
    return torch.cat(found).view_as(targets)


def _lowered(tensor: Tensor) -> Tensor:
    """Once, where autocast would do it again for each chunk."""
    device = tensor.device.type
    is_on = torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device)
    return tensor.to(torch.get_autocast_dtype(device)) if is_on else tensor


def _logits(states: Tensor, matrix: Tensor, bias: Tensor | None) -> Iterator[tuple[slice, Tensor]]:
    most = max(_FEWEST_ROWS, _CHUNK.get(states.device.type, _CHUNK["cuda"]) // len(matrix))
    for start in range(0, len(states), most):
        rows = slice(start, start + most)
        yield rows, torch.nn.functional.linear(states[rows], matrix, bias)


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
        exact, loss, d_states = matrix.dtype, matrix.new_zeros(()), torch.empty_like(states)
        d_matrix = torch.zeros_like(matrix) if context.needs_input_grad[1] else None
        d_bias = None if bias is None else torch.zeros_like(bias)
        states, matrix = _lowered(states), _lowered(matrix)
        for rows, logits in _logits(states, matrix, bias):
            target, weight = targets[rows, None], weights[rows, None]
            # Only this pass takes exponentials, and nothing as large as the logits is widened to fp32.
            p = logits.softmax(1, dtype=logits.dtype)
            normaliser = logits.amax(1, True).to(exact) - p.amax(1, True).to(exact).log()
            log_p = logits.gather(1, target) - normaliser
            loss -= (1 - smoothing) * (log_p * weight).sum()
            # The gradient of the logits is weight * (p - one-hot); the weight goes on the narrow side.
            own = torch.arange(len(p), device=p.device)[:, None], target  # `scatter_` would widen all of p
            error = p.index_put_(own, (log_p.exp() - 1 + smoothing).to(p.dtype))
            if smoothing:
                loss -= smoothing * ((logits.mean(1, True) - normaliser) * weight).sum()
                error -= smoothing / len(matrix)
            d_states[rows] = (error @ matrix) * weight
            if d_matrix is not None:
                _add_product(d_matrix, error.T, (states[rows] * weight).to(error.dtype))
            if d_bias is not None:
                d_bias += (weight.T.to(error.dtype) @ error)[0]
        context.gradients = d_states, d_matrix, d_bias
        return loss

    @staticmethod
    def backward(context: Any, d_loss: Tensor) -> tuple[Tensor | None, ...]:
        gradients = vars(context).pop("gradients")  # they are scaled in place, so they serve once
        return *(None if part is None else part.mul_(d_loss) for part in gradients), None, None, None


def _add_product(total: Tensor, left: Tensor, right: Tensor) -> None:
    if total.dtype == left.dtype:
        total.addmm_(left, right)
        return
    # A CPU widens an operand before it adds, and a block of that stays in the cache.
    size = _WIDENED_ROWS if total.is_cpu else len(total)
    for block, addend in zip(total.split(size), (left @ right).split(size), strict=True):
        block += addend
