"""UniLM (Dong et al., 2019), UniLM v2 and BERT-Gen (Bao et al., 2020), which differ only in settings."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from bench.store import read_json
from bench.systems.transformer.system import FinetunedSystem
from bench.systems.unilm.config import UniLMConfig

if TYPE_CHECKING:
    from bench.pieces import Pieces
    from bench.systems.unilm.model import SequenceBert


class UniLM(FinetunedSystem):
    """One BERT stack that reads the pairs both ways and writes from left to right."""

    config: UniLMConfig

    def build(self, pieces: "Pieces") -> "SequenceBert":
        from bench.systems.unilm.model import SequenceBert

        return SequenceBert(self.backbone, pieces, self.config)

    def new_pieces(self, texts: Sequence[str]) -> "Pieces":
        from bench.systems.unilm.checkpoint import word_pieces

        return word_pieces(self.backbone.folder) if self.backbone.folder else super().new_pieces(texts)

    def remarks(self) -> list[str]:
        name, *rest = super().remarks()
        is_bert = (
            self.backbone.folder
            and read_json(self.backbone.folder / "config.json").get("model_type") == "bert"
        )
        return ["BERT weights" if is_bert and "unilm" not in name.lower() else name, *rest]
