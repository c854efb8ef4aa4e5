"""Greedy replies from an instruction-tuned model on this machine."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, GPT2Config, PreTrainedTokenizerFast
from transformers.utils.logging import disable_progress_bar

from bench import UserError
from bench.hardware import Hardware
from bench.pieces import Pieces
from bench.pretrained import Backbone
from bench.systems.llm.prompts import Messages


class LocalModel:
    def __init__(self, backbone: Backbone, hardware: Hardware) -> None:
        disable_progress_bar()
        self.hardware = hardware
        self.model: Any
        self.tokenizer: Any
        if backbone.folder:
            self.tokenizer = AutoTokenizer.from_pretrained(backbone.folder)
            if not self.tokenizer.chat_template:
                raise UserError(
                    f"{backbone.folder} has no chat template, so it is not an instruction-tuned model."
                )
            self.model = AutoModelForCausalLM.from_pretrained(backbone.folder, dtype=torch.float32)
        else:
            self.tokenizer, self.model = _scratch()
        self.model.to(hardware.device).eval()
        self.tokenizer.padding_side = "left"
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token

    def complete(self, prompts: Sequence[Messages], limits: Sequence[int]) -> list[str]:
        inputs = self.tokenizer.apply_chat_template(
            list(prompts), add_generation_prompt=True, padding=True, return_tensors="pt", return_dict=True
        ).to(self.hardware.device)
        # A repetition penalty would count the padding, and so tie a reply to its batch.
        greedy = {"do_sample": False, "repetition_penalty": 1.0, "pad_token_id": self.tokenizer.pad_token_id}
        with self.hardware.exact():
            written = self.model.generate(**inputs, max_new_tokens=max(limits), **greedy)
        replies = written[:, inputs["input_ids"].shape[1] :].tolist()
        return [
            self.tokenizer.decode(own[:limit], skip_special_tokens=True)
            for own, limit in zip(replies, limits, strict=True)
        ]


def _scratch() -> tuple[Any, Any]:
    pieces = Pieces.of(Backbone(None, ""), ["the food service price was is good bad and not very ."])
    template = "{% for message in messages %}{{ message.content }} </s> {% endfor %}"
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=pieces.tokenizer, eos_token="</s>", chat_template=template
    )
    torch.manual_seed(0)
    sizes: dict[str, Any] = {
        "n_embd": 16,
        "n_layer": 1,
        "n_head": 1,
        "n_positions": 4096,
        "initializer_range": 0.5,
    }
    settings = GPT2Config(vocab_size=len(pieces), eos_token_id=pieces.mark("</s>"), **sizes)
    return tokenizer, AutoModelForCausalLM.from_config(settings)
