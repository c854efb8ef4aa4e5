"""The extractor's network: AlSeCond's Eq. 5 to 7. Shapes: B sentences, L words, C channels."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from bench.datasets.pairs.extractor.config import ExtractorConfig
from bench.datasets.pairs.extractor.grid import TAGS
from bench.training.dropout import Dropout


class GridNetwork(nn.Module):
    def __init__(self, vector_size: int, config: ExtractorConfig) -> None:
        super().__init__()
        size = config.channels
        self.parallel = nn.ModuleList(Convolution(vector_size, size, kernel) for kernel in range(1, 6))
        self.stacked = nn.ModuleList(
            [
                Convolution(5 * size, 5 * size, 5),
                Convolution(5 * size, 3 * size, 5),
                Convolution(3 * size, 2 * size, 3),
            ]
        )
        self.lstms = nn.ModuleList(nn.LSTM(2 * size, size, batch_first=True) for _ in range(2))
        self.attention = nn.MultiheadAttention(2 * size, config.heads, batch_first=True)
        self.cell = nn.Linear(2 * size, 2 * TAGS)
        self.term = nn.Linear(2 * size, TAGS)  # for the diagonal, which tags single words
        self.dropout = Dropout(config.dropout)
        for parameter in self.parameters():
            if parameter.dim() > 1:
                nn.init.xavier_uniform_(parameter)

    def forward(self, vectors: Tensor, present: Tensor) -> Tensor:
        """Vectors [B, L, D] and a mask [B, L], to logits [B, L, L, tags]."""
        keep = present[:, :, None]
        states = self.dropout(vectors) * keep
        states = self.dropout(torch.cat([layer(states) for layer in self.parallel], 2).relu()) * keep  # Eq. 5
        for layer in self.stacked:
            states = self.dropout(layer(states).relu()) * keep
        states = self._both_ways(states, present)  # Eq. 6
        states = states + self.attention(states, states, states, ~present, need_weights=False)[0]
        first, second = self.cell(states).chunk(2, 2)  # Eq. 7: a linear layer of [h_i; h_j] is a sum
        logits: Tensor = first[:, :, None] + second[:, None]
        return torch.diagonal_scatter(logits, self.term(states).mT, 0, 1, 2)

    def _both_ways(self, states: Tensor, present: Tensor) -> Tensor:
        # Reversing each sentence within its own length keeps padding out without packing, which is slow.
        places = torch.arange(states.shape[1], device=states.device)
        mirror = torch.where(present, present.sum(1, keepdim=True) - 1 - places, places)[:, :, None]
        with torch.autocast(states.device.type, enabled=False):
            states = states.to(self.cell.weight.dtype)
            backward = self.lstms[1](states.take_along_dim(mirror, 1))[0].take_along_dim(mirror, 1)
            return torch.cat([self.lstms[0](states)[0], backward], 2)


class Convolution(nn.Linear):
    """Over [B, L, C], keeping the length. As one matrix product it is quick at any shape."""

    def __init__(self, inputs: int, outputs: int, kernel: int) -> None:
        super().__init__(kernel * inputs, outputs)
        self.kernel = kernel

    def forward(self, states: Tensor) -> Tensor:
        padded = pad(states, (0, 0, (self.kernel - 1) // 2, self.kernel // 2))
        shifted = [padded[:, shift : shift + states.shape[1]] for shift in range(self.kernel)]
        return super().forward(torch.cat(shifted, 2))
