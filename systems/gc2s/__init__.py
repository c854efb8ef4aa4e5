"""gC2S (Tang et al., 2016)."""

from typing import TYPE_CHECKING

from bench.systems.recurrent.system import WholeReviewSystem

if TYPE_CHECKING:
    from bench.systems.gc2s.model import GatedContextNetwork


class GC2S(WholeReviewSystem):
    """A language model whose words draw on the user, item and rating through a gate (Tang et al., 2016)."""

    def build(self) -> "GatedContextNetwork":
        from bench.systems.gc2s.model import GatedContextNetwork

        return GatedContextNetwork(self.vocabulary, self.config)
