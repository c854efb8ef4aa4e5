"""GRU and LSTM stacks over packed sequences, which can also take one step at a time."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import linear
from torch.nn.utils.rnn import PackedSequence

from bench.systems.recurrent.packing import Packing

Memory = tuple[Tensor, ...]  # (h,) for a GRU and (h, c) for an LSTM, each [N, H]


class Recurrent(nn.Module):
    """A state is [N, layers, H] for a GRU; an LSTM has its cells after those, [N, 2 * layers, H]."""

    def __init__(
        self, kind: Literal["gru", "lstm"], input_size: int, size: int, layers: int = 1, dropout: float = 0.0
    ) -> None:
        super().__init__()
        self.has_cells = kind == "lstm"
        layer = nn.LSTM if self.has_cells else nn.GRU
        self.layers = nn.ModuleList(layer(size if depth else input_size, size) for depth in range(layers))
        self.dropout = nn.Dropout(dropout)

    def start(self, hidden: Tensor) -> Tensor:
        """The first state, from hidden vectors [N, layers * H]. Cells start at zero."""
        state = hidden.view(len(hidden), len(self.layers), -1).to(next(self.parameters()).dtype)
        return torch.cat([state, torch.zeros_like(state)], 1) if self.has_cells else state

    def forward(self, inputs: Tensor, packing: Packing, state: Tensor) -> Tensor:
        """Packed inputs [T, D] to the top layer's packed outputs [T, H]."""
        run = _run_with_cudnn if inputs.is_cuda and torch.backends.cudnn.enabled else _run
        for depth, (layer, memory) in enumerate(self._split(state.index_select(0, packing.order))):
            inputs = run(layer, self.dropout(inputs) if depth else inputs, packing.sizes, memory)
        return inputs

    def step(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """One position: [N, D] and a state, to the top layer's output [N, H] and the next state."""
        memories = []
        for depth, (layer, memory) in enumerate(self._split(state)):
            from_input = linear(self.dropout(inputs) if depth else inputs, *_weights(layer, "ih"))
            memories.append(_cell(from_input, linear(memory[0], *_weights(layer, "hh")), memory))
            inputs = memories[-1][0]
        return inputs, torch.stack([part for parts in zip(*memories, strict=True) for part in parts], 1)

    def state_after(self, inputs: Tensor, packing: Packing, state: Tensor) -> Tensor:
        """Each sequence's whole state once it has read its packed inputs. It is for inference."""
        state = state.clone()
        for step_inputs in inputs.split(packing.sizes):
            rows = packing.order[: len(step_inputs)]
            state[rows] = self.step(step_inputs, state[rows])[1]
        return state

    def _split(self, state: Tensor) -> list[tuple[nn.Module, Memory]]:
        parts = state.unbind(1)
        return [(layer, parts[depth :: len(self.layers)]) for depth, layer in enumerate(self.layers)]


def _run(layer: nn.Module, inputs: Tensor, sizes: Sequence[int], memory: Memory) -> Tensor:
    # torch's own packed loop on a CPU slices one big tensor, and each slice's gradient costs all of it.
    from_inputs, (matrix, bias) = linear(inputs, *_weights(layer, "ih")), _weights(layer, "hh")
    outputs, read, kind = [], list[Tensor](), from_inputs.dtype
    apply: Callable[..., Tensor] = _GradientAtOnce.apply
    biases = apply(matrix, bias.to(kind), len(inputs), read)
    matrix = matrix.detach().to(kind).T
    for from_input, own_bias in zip(from_inputs.split(list(sizes)), biases.split(list(sizes)), strict=True):
        if len(from_input) < len(memory[0]):
            memory = tuple(part[: len(from_input)] for part in memory)
        hidden = memory[0].to(kind)
        read.append(hidden.detach())
        memory = _cell(from_input, torch.addmm(own_bias, hidden, matrix), memory)
        outputs.append(memory[0])
    return torch.cat(outputs)


class _GradientAtOnce(torch.autograd.Function):
    """The hidden bias, in a row for each position. Its gradient there is also that of the hidden product.

    So one large product with the states that the loop has `read` replaces a small one at every step.
    """

    @staticmethod
    def forward(context: Any, _matrix: Tensor, bias: Tensor, rows: int, read: list[Tensor]) -> Tensor:
        context.read = read
        return bias.expand(rows, -1)

    @staticmethod
    def backward(context: Any, d_rows: Tensor) -> tuple[Tensor, Tensor, None, None]:
        return d_rows.T @ torch.cat(context.read), d_rows.sum(0), None, None


def _run_with_cudnn(layer: nn.Module, inputs: Tensor, sizes: Sequence[int], memory: Memory) -> Tensor:
    # Autocast may give cuDNN fp16, whose gradients underflow without loss scaling.
    with torch.autocast("cuda", enabled=False):
        first = tuple(part[None].contiguous() for part in memory)
        packed = PackedSequence(inputs.to(first[0].dtype), torch.tensor(sizes))
        outputs: Tensor = layer(packed, first if len(first) == 2 else first[0])[0].data
        return outputs


def _weights(layer: nn.Module, side: Literal["ih", "hh"]) -> tuple[Tensor, Tensor]:
    return layer.get_parameter(f"weight_{side}_l0"), layer.get_parameter(f"bias_{side}_l0")


def _cell(from_input: Tensor, from_hidden: Tensor, memory: Memory) -> Memory:
    hidden = memory[0]
    if len(memory) == 2:
        write, keep, content, show = (from_input + from_hidden).chunk(4, 1)
        cell = torch.addcmul(keep.sigmoid() * memory[1], write.sigmoid(), content.tanh())
        return show.sigmoid() * cell.tanh(), cell
    size = hidden.shape[1]
    (input_gates, input_new), (hidden_gates, hidden_new) = (
        from_input.split(2 * size, 1),
        from_hidden.split(2 * size, 1),
    )
    reset, keep = (input_gates + hidden_gates).sigmoid().chunk(2, 1)
    new = torch.addcmul(input_new, reset, hidden_new).tanh()
    return (torch.lerp(new.to(hidden.dtype), hidden, keep.to(hidden.dtype)),)
