"""Attr2Seq (Dong et al., 2017)."""

from typing import TYPE_CHECKING

from bench.systems.recurrent.system import WholeReviewSystem

if TYPE_CHECKING:
    from bench.systems.attr2seq.model import AttentionNetwork


class Attr2Seq(WholeReviewSystem):
    """An LSTM that attends to the user, item and rating (Dong et al., 2017)."""

    def build(self) -> "AttentionNetwork":
        from bench.systems.attr2seq.model import AttentionNetwork

        return AttentionNetwork(self.vocabulary, self.config)
