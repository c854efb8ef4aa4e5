"""The bidirectional GRU through which the word network reads a sketch."""

import numpy as np
import torch
from torch import Tensor, nn

from bench.systems.c2f.config import C2FConfig
from bench.systems.recurrent.cells import Recurrent
from bench.systems.recurrent.layers import embedding
from bench.systems.recurrent.network import Network
from bench.systems.recurrent.packing import Packing, upload
from bench.systems.recurrent.reviews import Sequences


class SketchEncoder(Network):
    def __init__(self, token_count: int, config: C2FConfig) -> None:
        super().__init__()
        self.size = size = config.sketch_encoder_size
        self.tokens = embedding(token_count, config.word_size)
        widths = [config.word_size, *[2 * size] * (config.layers - 1)]
        self.forwards = nn.ModuleList(Recurrent("gru", width, size) for width in widths)
        self.backwards = nn.ModuleList(Recurrent("gru", width, size) for width in widths)

    def forward(self, sketches: Sequences) -> Tensor:
        """[T, 2 * size], in the order of `sketches.values`."""
        packing = Packing(sketches.lengths, self.device)
        mirrored = np.repeat(2 * sketches.starts + sketches.lengths - 1, sketches.lengths) - np.arange(
            len(sketches.values)
        )
        onward, reverse = upload(packing.host_source, self.device), packing.pack(mirrored)
        values: Tensor = self.tokens(upload(sketches.values, self.device))
        zero = values.new_zeros(len(sketches), 1, self.size)
        for forwards, backwards in zip(self.forwards, self.backwards, strict=True):
            left = forwards(values.index_select(0, onward), packing, zero)
            right = backwards(values.index_select(0, reverse), packing, zero)
            values = torch.cat([packing.take(left), packing.take(right, mirrored)], 1)
        return values
