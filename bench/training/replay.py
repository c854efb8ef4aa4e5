"""A training pass as a CUDA graph. At these sizes, launching its kernels takes longer than running them."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from bench.hardware import Hardware
from bench.training.batching import Indices

Tensors = dict[str, Tensor]


@dataclass(frozen=True)
class Replayable:
    """A loss in two halves, so that a GPU can record the second once for each shape and then replay it."""

    prepare: Callable[[Indices], Tensors]
    """On the CPU. It should give few distinct shapes."""
    compute: Callable[[Tensors], Tensor]
    """On the device. What it does may depend on the tensors' shapes, but never on their values."""
    device: torch.device

    def __call__(self, batch: Indices) -> Tensor:
        return self.compute(moved(self.prepare(batch), self.device))


def moved(tensors: Tensors, device: torch.device) -> Tensors:
    return {name: tensor.to(device, non_blocking=True) for name, tensor in tensors.items()}


class Graphs:
    """They add to the model's gradients where those lie, so gradients must be zeroed and never dropped."""

    def __init__(self, model: nn.Module, loss: Replayable, hardware: Hardware, largest: Indices) -> None:
        self.loss, self.hardware = loss, hardware
        self.stream, self.pool = torch.cuda.Stream(loss.device), torch.cuda.graph_pool_handle()
        self.recorded: dict[object, tuple[torch.cuda.CUDAGraph, Tensors]] = {}
        # A rehearsal sets up the libraries and the gradients, which a recording cannot do.
        with torch.random.fork_rng([loss.device]):
            tensors, main = loss.prepare(largest), torch.cuda.current_stream(loss.device)
            self.stream.wait_stream(main)
            try:
                with torch.cuda.stream(self.stream):
                    self._pass(moved(tensors, loss.device), 1.0)
            finally:
                main.wait_stream(self.stream)
        model.zero_grad(set_to_none=False)
        self._graph(tensors, 1.0)  # the largest comes first, so that the others fit in its memory

    def add_gradients(self, batch: Indices, share: float) -> None:
        tensors = self.loss.prepare(batch)
        graph, inputs = self._graph(tensors, share)
        for name, tensor in tensors.items():
            inputs[name].copy_(tensor, non_blocking=True)
        graph.replay()

    def _graph(self, tensors: Tensors, share: float) -> tuple[torch.cuda.CUDAGraph, Tensors]:
        key = share, *(tensor.shape for tensor in tensors.values())
        if key not in self.recorded:
            graph, inputs = torch.cuda.CUDAGraph(), moved(tensors, self.loss.device)
            with torch.cuda.device(self.loss.device), torch.cuda.graph(graph, self.pool, self.stream):
                self._pass(inputs, share)
            self.recorded[key] = graph, inputs
        return self.recorded[key]

    def _pass(self, inputs: Tensors, share: float) -> None:
        with self.hardware.autocast():
            loss = self.loss.compute(inputs)
        (loss * share).backward()
