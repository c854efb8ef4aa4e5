"""Small layers that several of the networks have."""

import torch
from torch import Tensor, nn

from bench.systems.recurrent.packing import Packing


def embedding(count: int, size: int) -> nn.Embedding:
    """A table that starts small, so that rows which are seldom trained add little noise."""
    table = nn.Embedding(count, size)
    nn.init.normal_(table.weight, std=0.1)
    return table


class Perceptron(nn.Linear):
    """The papers' MLP: one tanh layer."""

    def forward(self, values: Tensor) -> Tensor:
        return super().forward(values).tanh()


class Attributes(nn.Module):
    """Embeddings of the user, the item and the rating: ids [N, 3] to vectors [N, 3, A]."""

    def __init__(self, counts: tuple[int, int, int], size: int) -> None:
        super().__init__()
        self.tables = nn.ModuleList(embedding(count, size) for count in counts)

    def forward(self, ids: Tensor) -> Tensor:
        return torch.stack(
            [table(column) for table, column in zip(self.tables, ids.unbind(1), strict=True)], 1
        )


class AttributeAttention(nn.Module):
    """Dong et al. (2017): s_i = softmax(tanh(w . [h; g_i])), c = sum_i s_i g_i, u = tanh(W [h; c])."""

    def __init__(self, hidden_size: int, attribute_size: int) -> None:
        super().__init__()
        self.from_state = nn.Linear(hidden_size, 1)
        self.from_attribute = nn.Linear(attribute_size, 1, bias=False)
        self.mix = Perceptron(hidden_size + attribute_size, hidden_size)

    def forward(
        self, states: Tensor, attributes: Tensor, packing: Packing | None = None
    ) -> tuple[Tensor, Tensor]:
        """States [T, H] and attributes [N, 3, A], to u [T, H] and c [T, A]. Without a packing, T is N."""
        keys = self.from_attribute(attributes)
        if packing:
            keys, attributes = packing.spread(keys), packing.spread(attributes)
        weights = (self.from_state(states)[:, None] + keys).tanh().softmax(1)
        context = (weights * attributes).sum(1)
        return self.mix(torch.cat([states, context], 1)), context
