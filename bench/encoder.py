"""A transformer that turns sentences into vectors, for the judge and the labeller."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bench.hashing import stable_number
from bench.pretrained import Backbone
from bench.progress import track
from bench.text import detokenise, tokenise
from bench.training.batching import sorted_batches

MAX_TOKENS = 64

_BATCH = 32
_SCRATCH_WORDS = 4096

Tokens = Sequence[Sequence[int]]


class SentenceEncoder(nn.Module):
    """The mean of the last layer's states. Letter case and tokenisation do not change what it reads."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.tokenizer: Any = None
        self.model: Any
        if backbone.folder is None:
            self.model, self.size = _ScratchModel(), _ScratchModel.SIZE
            return
        from transformers import AutoModel, AutoTokenizer
        from transformers.utils.logging import disable_progress_bar

        disable_progress_bar()
        self.tokenizer = AutoTokenizer.from_pretrained(backbone.folder)
        self.model = AutoModel.from_pretrained(backbone.folder, dtype=torch.float32)
        self.size = self.model.config.hidden_size

    def tokenise(self, sentences: Sequence[str]) -> list[list[int]]:
        words = list(map(tokenise, sentences))
        if self.tokenizer is None:
            return [
                [0, *(stable_number(word) % _SCRATCH_WORDS for word in own)][:MAX_TOKENS] for own in words
            ]
        ids: list[list[int]] = self.tokenizer(
            list(map(detokenise, words)), truncation=True, max_length=MAX_TOKENS
        )["input_ids"]
        return ids

    def forward(self, tokens: Tokens) -> Tensor:
        device = next(self.parameters()).device
        padding = (self.tokenizer and self.tokenizer.pad_token_id) or 0
        width = max(map(len, tokens))
        ids = torch.tensor([[*own, *[padding] * (width - len(own))] for own in tokens]).to(
            device, non_blocking=True
        )
        mask = (torch.arange(width) < torch.tensor([[len(own)] for own in tokens])).to(
            device, non_blocking=True
        )
        states: Tensor = self.model(input_ids=ids, attention_mask=mask.long())[0]
        return (states.float() * mask[:, :, None]).sum(1) / mask.sum(1, keepdim=True)

    @torch.no_grad()
    def embed(self, tokens: Tokens, title: str = "Encoding") -> Tensor:
        """Any number of sentences, each distinct one once, in batches of like length."""
        rows = {own: row for row, own in enumerate(dict.fromkeys(map(tuple, tokens)))}
        distinct = list(rows)
        vectors = torch.empty(len(distinct), self.size, device=next(self.parameters()).device)
        for batch in track(title, sorted_batches(np.array(list(map(len, distinct))), _BATCH)):
            vectors[batch.tolist()] = self([distinct[row] for row in batch])
        return vectors[[rows[tuple(own)] for own in tokens]]

    def train_only_top(self, layers: int) -> None:
        """Freeze the embeddings and all but the top layers."""
        if self.tokenizer is not None:
            stack = next(module for module in self.model.modules() if isinstance(module, nn.ModuleList))
            self.model.requires_grad_(False)
            stack[max(0, len(stack) - layers) :].requires_grad_(True)


class _ScratchModel(nn.Module):
    """Hashed words through one convolution: enough for the demo grammar, and for smoke runs."""

    SIZE = 64

    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(_SCRATCH_WORDS, self.SIZE)
        self.convolution = nn.Conv1d(self.SIZE, self.SIZE, 3, padding=1)

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> tuple[Tensor]:
        words = self.words(input_ids) * attention_mask[:, :, None]
        return (self.convolution(words.mT).mT.relu(),)
