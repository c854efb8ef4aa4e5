"""A synthetic corpus, so that everything can be tried without a download."""

from dataclasses import replace
from random import Random

from pydantic import Field

from bench.config import Config
from bench.dataset import Dataset, Splits
from bench.datasets.demo import grammar, lexicon
from bench.examples import Example, Task
from bench.hashing import stable_number
from bench.text import identity


class DemoConfig(Config):
    seed: int
    labelled: int = Field(ge=4)
    """Split 50/25/25 into train, validation and test; four leave none of them empty."""
    pool: int = Field(ge=0)


class Demo(Dataset):
    """Synthetic restaurant reviews from a seeded grammar; needs no download."""

    synthetic = True
    config: DemoConfig

    def read(self, task: Task) -> Splits:
        write = grammar.review if task == "review" else grammar.sentence
        seen: set[str] = set()

        def draw(split: str, index: int) -> Example:
            example_id = f"{split}-{index:05}"
            rng = Random(stable_number(self.config.seed, task, example_id))
            while True:
                example = write(example_id, rng)
                if (key := identity(example.text)) not in seen:
                    seen.add(key)
                    return example

        held_out = self.config.labelled // 4
        # A repeated text is redrawn, so the pool comes last: its size must change nothing else.
        test = [draw("test", index) for index in range(held_out)]
        validation = [draw("validation", index) for index in range(held_out)]
        train = [draw("train", index) for index in range(self.config.labelled - 2 * held_out)]
        pool = [_unlabelled(draw("pool", index)) for index in range(self.config.pool)]
        aspects = lexicon.ASPECTS if task == "review" else ()
        return Splits(train, validation, test, labelled_by="grammar", pool=pool, aspects=aspects)


def _unlabelled(example: Example) -> Example:
    return Example(replace(example.plan, steps=()), example.sentences)
