"""Linear layers in fp32 through oneDNN. torch's default, MKL, leaves half of an AMD CPU's width unused."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

_SMALLEST = 1 << 23  # multiplications; below this, a kernel for each new shape costs more than it saves


class QuickProducts(TorchFunctionMode):
    """For inference: gradients may pass through a layer, but its weights get none."""

    @staticmethod
    def help_here() -> bool:
        """On Intel's CPUs MKL is the quicker. Only AMD's have SSE4a."""
        has = torch.cpu.get_capabilities().get
        return bool(torch.backends.mkldnn.is_available() and has("avx512_f") and has("sse4a"))

    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        if not kwargs and (layer := _as_linear(function, args)) and _suits(*layer):
            apply: Callable[..., Tensor] = _Linear.apply if torch.is_grad_enabled() else _linear
            return apply(*layer)
        return function(*args, **kwargs or {})


def _as_linear(function: object, args: Sequence[Any]) -> tuple[Tensor, Tensor, Tensor | None] | None:
    if function is torch.nn.functional.linear:
        return args[0], args[1], args[2] if len(args) > 2 else None
    if function is torch.addmm and args[0].shape == args[2].shape[1:]:  # GPT-2's layers
        return args[1], args[2].T, args[0]
    return None


def _suits(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> bool:
    learns = torch.is_grad_enabled() and (weight.requires_grad or (bias is not None and bias.requires_grad))
    return (
        inputs.numel() * len(weight) >= _SMALLEST
        and inputs.is_cpu
        and inputs.dtype == weight.dtype == torch.float32
        and weight.dim() == 2
        and (weight.is_contiguous() or weight.T.is_contiguous())
        and not (learns or torch.is_autocast_enabled("cpu"))
    )


def _linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    outputs: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
    return outputs


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.weight = weight
        return _linear(inputs, weight, bias)

    @staticmethod
    def backward(context: Any, d_outputs: Tensor) -> tuple[Tensor, None, None]:
        return _linear(d_outputs, context.weight.T, None), None, None
