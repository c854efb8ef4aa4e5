"""Mean output length, which every overlap and diversity score depends on."""

from bench.metric import Metric, Sample, Score
from bench.metrics.signature import signature
from bench.metrics.tokens import tokens


class Length(Metric):
    """Counts: the output's tokens."""

    needs_references = False

    def score(self, sample: Sample) -> Score:
        lengths = [len(tokens(output.text)) for output in sample.outputs]
        return Score(
            sum(lengths) / len(lengths),
            signature("length", "sacrebleu", tok="13a"),
            [[length] for length in lengths],
            notes={"empty": lengths.count(0)},
        )
