"""The user's own annotated sentences, in files that bench.toml names."""

from collections.abc import Iterator
from pathlib import Path

from bench import Example, UserError
from bench.datasets.aste import read_triplets
from bench.datasets.mams import read_aspect_terms
from bench.datasets.pairs.corpus import PairCorpus
from bench.tabular import table_suffix


class OwnPairs(PairCorpus):
    """Your own sentences, in ASTE's format or, if the files end in .xml, in MAMS's."""

    @property
    def has_opinions(self) -> bool:
        names = [*self.config.train, *self.config.validation, *self.config.test]
        kinds = {table_suffix(Path(name)) != ".xml" for name in names}
        if len(kinds) > 1:
            raise UserError(f"The files of {self.name} must all be XML, or none of them.")
        return kinds.pop()

    def parse(self, path: Path) -> Iterator[Example | str]:
        return read_triplets(path) if self.has_opinions else read_aspect_terms(path)
