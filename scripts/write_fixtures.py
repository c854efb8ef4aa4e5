"""Keep what this release stores, on demo data, so that tests hold later releases to opening it.

Run it once for each release that changes a stored format. Earlier releases' fixtures stay as they are.
"""

import shutil
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.runner import Job, Run
from bench.settings import Settings, nest_overrides
from bench.store import Store
from bench.workspace import Workspace

FOLDER = Path(__file__).parents[1] / "tests" / "fixtures" / version("aspect-bench")
SYSTEMS = {  # one for each layout of weights
    "review": ["asrg", "gc2s", "attr2seq", "c2f", "hrgm"],
    "sentence": ["alsecond", "t5", "unilm-v2"],
}
SMALLER = {
    "datasets.demo": {"labelled": 80, "pool": 300},
    "recurrent": {"word_size": 8, "attribute_size": 4, "hidden_size": 16},
    "transformer.pseudo_labels.sentences": 300,
}
METRICS = ["bleu-4", "rouge-l", "self-bleu-4"]


def main() -> None:
    FOLDER.mkdir(parents=True)
    settings = Settings.load(preset="smoke", overrides=nest_overrides(SMALLER))
    with TemporaryDirectory() as name:
        scratch = Path(name)
        workspace = Workspace(settings, Store(scratch / "cache"), scratch, scratch / "results", "cpu", "fp32")
        for task, systems in SYSTEMS.items():
            for system in systems:
                run = Run.of(Job(system, "demo", task=task, metrics=METRICS), workspace)
                shutil.copytree(run.finish()[1], FOLDER / system)
                shutil.copytree(run.fit.artefact.folder / "system", FOLDER / system / "weights")


if __name__ == "__main__":
    main()
