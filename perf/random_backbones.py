"""Checkpoints with random weights, for where the model hub cannot be reached."""

import torch
import transformers

from bench.pieces import Pieces
from bench.pretrained import Backbone

# The sizes of gpt2, t5-small and bert-base are these classes' defaults.
KINDS = {
    "gpt2": (transformers.GPT2LMHeadModel, transformers.GPT2Config),
    "t5": (transformers.T5ForConditionalGeneration, transformers.T5Config),
    "bert": (transformers.BertForMaskedLM, transformers.BertConfig),
}


def write_backbone(kind, folder, texts, **sizes):
    """Its tokens are the texts' words, and as many fillers as the vocabulary has room for."""
    model, settings = KINDS[kind]
    spare = settings(**sizes).vocab_size - len(Pieces.of(Backbone(None, ""), texts))
    pieces = Pieces.of(Backbone(None, ""), [*texts, *(f"filler{number}" for number in range(spare))])
    ends = {"gpt2": "<|endoftext|>", "t5": "</s>", "bert": "[SEP]"}
    marks = {"eos_token_id": pieces.mark(ends[kind]), "pad_token_id": pieces.mark("<pad>")}
    marks |= {"decoder_start_token_id": marks["pad_token_id"], "bos_token_id": marks["eos_token_id"]}
    torch.manual_seed(0)
    model(settings(**sizes | marks | {"vocab_size": len(pieces)})).save_pretrained(folder)
    transformers.PreTrainedTokenizerFast(tokenizer_object=pieces.tokenizer).save_pretrained(folder)
    words = pieces.tokenizer.get_vocab()
    (folder / "vocab.txt").write_text(
        "".join(f"{word}\n" for word in sorted(words, key=words.get)), encoding="utf-8"
    )
    return folder
