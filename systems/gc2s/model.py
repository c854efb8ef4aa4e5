"""The gated context-to-sequence network."""

from torch import Tensor, nn

from bench.systems.recurrent.cells import Recurrent
from bench.systems.recurrent.config import LayeredConfig
from bench.systems.recurrent.layers import Perceptron
from bench.systems.recurrent.packing import Packing
from bench.systems.recurrent.vocabulary import Vocabulary
from bench.systems.recurrent.whole_review import WholeReviewNetwork


class GatedContextNetwork(WholeReviewNetwork):
    def __init__(self, vocabulary: Vocabulary, config: LayeredConfig) -> None:
        super().__init__(vocabulary, config)
        size = config.hidden_size
        self.encoder = Perceptron(3 * config.attribute_size, size)
        self.recurrent = Recurrent("lstm", config.word_size, size, config.layers, config.dropout)
        self.gate = nn.Linear(size, size)

    def condition(self, attributes: Tensor) -> tuple[Tensor, Tensor]:
        """c = tanh(W [e_1; e_2; e_3] + b), which also starts every layer."""
        context = self.encoder(attributes.flatten(1))
        return context.repeat(1, len(self.recurrent.layers)), context

    def readout(self, states: Tensor, context: Tensor, packing: Packing | None) -> Tensor:
        """h_t + m_t * c, with the gate m_t = sigmoid(V h_t + b)."""
        gate: Tensor = self.gate(states).sigmoid()
        return states + gate * (packing.spread(context) if packing else context)
