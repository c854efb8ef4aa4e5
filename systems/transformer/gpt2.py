"""transformers' GPT-2, run on packed tokens with any kind of attention."""

from typing import Any

from torch import Tensor, nn
from transformers import GPT2Config, GPT2Model

from bench.pieces import Pieces
from bench.pretrained import Backbone, load_pretrained
from bench.systems.transformer.attention import Attend, Heads
from bench.training.dropout import set_dropout

END_OF_TEXT = "<|endoftext|>"

_GELU: dict[str, Any] = {"activation_function": "gelu_pytorch_tanh"}  # GPT-2's own function, in one kernel


class GPT2(nn.Module):
    def __init__(self, backbone: Backbone, pieces: Pieces, dropout: float = 0.0) -> None:
        super().__init__()
        self.model: Any
        if backbone.folder:
            self.model = load_pretrained(GPT2Model, backbone, **_GELU)
        else:
            sizes: dict[str, Any] = {
                "n_embd": 64,
                "n_layer": 2,
                "n_head": 4,
                "n_inner": 128,
                "initializer_range": 0.1,
            }
            self.model = GPT2Model(GPT2Config(vocab_size=len(pieces), **sizes, **_GELU))
        self.dropout = dropout
        set_dropout(self.model, dropout)

    @property
    def heads(self) -> Heads:
        return Heads(self.model.config.n_head, dropout=self.dropout * self.training)

    def forward(self, tokens: Tensor, positions: Tensor, attend: Attend) -> Tensor:
        """[T] to the last states [T, d]."""
        model = self.model
        states = model.drop(model.wte(tokens) + model.wpe(positions))
        for number, block in enumerate(model.h):
            mixed = attend(number, *block.attn.c_attn(block.ln_1(states)).chunk(3, 1))
            states = states + block.attn.resid_dropout(block.attn.c_proj(mixed))
            states = states + block.mlp(block.ln_2(states))
        last: Tensor = model.ln_f(states)
        return last

    def logits(self, states: Tensor) -> Tensor:
        return nn.functional.linear(states, self.model.wte.weight)
