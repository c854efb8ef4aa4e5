"""The extractor's frozen word vectors: from a file, or from a pretrained model."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import layer_norm, one_hot
from torch.nn.utils.rnn import pad_sequence

from bench import UserError
from bench.hashing import stable_number
from bench.pieces import Pieces
from bench.pretrained import Backbone
from bench.tabular import open_bytes, text_lines

Vectors = Callable[[Sequence[Sequence[str]]], Tensor]
"""From a batch of sentences to [sentences, words, size]. What stands in the padding does not matter."""

_SCRATCH_SIZE = 64


def word_vectors(source: Path | Backbone, layers: int, device: str) -> Vectors:
    if isinstance(source, Backbone) and source.folder:
        return _from_model(source, layers, device)
    vector = _from_file(source) if isinstance(source, Path) else _random
    return lambda sentences: pad_sequence(
        [torch.from_numpy(np.stack(list(map(vector, words)))) for words in sentences], batch_first=True
    ).to(device)


@cache
def _random(word: str) -> np.ndarray:
    return np.random.default_rng(stable_number(word.lower())).standard_normal(_SCRATCH_SIZE, np.float32)


def _from_file(path: Path) -> Callable[[str], np.ndarray]:
    """A word is looked up as it is, then in lower case. One that the file lacks is all zeros."""
    table, size = dict[str, np.ndarray](), 0
    with open_bytes(path) as file:
        for number, line in enumerate(text_lines(file, str(path)), 1):
            fields = line.rstrip().replace("\t", " ").split(" ")
            if (not size and len(fields) <= 2) or not line.strip():  # fastText's files start with their sizes
                continue
            size = size or len(fields) - 1
            try:
                vector = np.array(fields[-size:], np.float32)
            except ValueError:
                fields = []
            if len(fields) <= size or not np.isfinite(vector).all():
                raise UserError(
                    f"{path}, line {number}: expected a word and {size} numbers, with spaces between."
                )
            table.setdefault(" ".join(fields[:-size]), vector)
    if not table:
        raise UserError(f"{path} holds no word vectors.")
    unknown = np.zeros(size, np.float32)
    return lambda word: table.get(word, table.get(word.lower(), unknown))


def _from_model(backbone: Backbone, layers: int, device: str) -> Vectors:
    """The mean over a word's pieces."""
    from transformers import AutoModel, AutoTokenizer
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    pieces, tokenizer = Pieces.of(backbone), AutoTokenizer.from_pretrained(backbone.folder)
    model = AutoModel.from_pretrained(backbone.folder, num_hidden_layers=layers, dtype=torch.float32).to(
        device
    )
    room = tokenizer.model_max_length - 2

    @torch.no_grad()
    def vectors(sentences: Sequence[Sequence[str]]) -> Tensor:
        aligned, width = [pieces.align(words) for words in sentences], max(map(len, sentences))
        ids = [
            torch.tensor([tokenizer.cls_token_id, *own[:room], tokenizer.sep_token_id]) for own, _ in aligned
        ]
        owners = [torch.tensor([width, *own[:room], width]) for _, own in aligned]
        padded, present = (
            pad_sequence(part, True).to(device) for part in (ids, list(map(torch.ones_like, ids)))
        )
        states = model(padded, attention_mask=present)[0] if layers else model.get_input_embeddings()(padded)
        shares = one_hot(pad_sequence(owners, True, width), width + 1)[:, :, :width].to(states)
        return layer_norm(shares.mT @ states, states.shape[2:]).float()

    return vectors
