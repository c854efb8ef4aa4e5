"""The texts that the sentence task's shared models must not learn from."""

from bench import Example
from bench.overlap import Overlap
from bench.registry import DATASETS
from bench.runner import load_data
from bench.workspace import Workspace


def held_out_texts(workspace: Workspace) -> list[Example]:
    """The validation and test splits of the dataset in use, and of every benchmark."""
    names = dict.fromkeys([workspace.settings.dataset, *Overlap.of(workspace.settings).benchmarks])
    examples = []
    for name in filter(None, names):
        # Files are read directly where they can be: preparing a corpus may itself need the extractor.
        if raw := getattr(DATASETS.create(name, workspace), "raw", None):
            examples += raw("validation") + raw("test")
        else:
            examples += load_data(workspace.on(name), name, "sentence").held_out()
    return examples
