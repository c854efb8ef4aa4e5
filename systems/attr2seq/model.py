"""The attribute-to-sequence network, in its variant with attention."""

from torch import Tensor

from bench.systems.recurrent.cells import Recurrent
from bench.systems.recurrent.config import LayeredConfig
from bench.systems.recurrent.layers import AttributeAttention, Perceptron
from bench.systems.recurrent.packing import Packing
from bench.systems.recurrent.vocabulary import Vocabulary
from bench.systems.recurrent.whole_review import WholeReviewNetwork


class AttentionNetwork(WholeReviewNetwork):
    def __init__(self, vocabulary: Vocabulary, config: LayeredConfig) -> None:
        super().__init__(vocabulary, config)
        size = config.hidden_size
        self.encoder = Perceptron(3 * config.attribute_size, config.layers * size)
        self.recurrent = Recurrent("lstm", config.word_size, size, config.layers, config.dropout)
        self.attention = AttributeAttention(size, config.attribute_size)

    def condition(self, attributes: Tensor) -> tuple[Tensor, Tensor]:
        """a = tanh(H [g_1; g_2; g_3] + b), which is cut into a first state for each layer."""
        return self.encoder(attributes.flatten(1)), attributes

    def readout(self, states: Tensor, context: Tensor, packing: Packing | None) -> Tensor:
        attended: Tensor = self.attention(states, context, packing)[0]
        return attended
