"""A pretrained model's subword tokens, or whole words for a scratch model."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self, cast

from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from bench.errors import UserError
from bench.pretrained import Backbone
from bench.text import detokenise, split_words, tokenise

_SCRATCH_MARKS = ("[UNK]", "<pad>", "</s>", "<extra_id_0>", "<|endoftext|>", "[CLS]", "[SEP]", "[MASK]")
# WordPiece cuts at every mark, and does not record which ones had no space around them.
_DASHES = {"-": "–", "--": "—"}  # so that the hyphens that remain were all inside words
_CUT_WORD = re.compile(r"(?<=\w) ?(') (?=(?:t|s|m|d|re|ve|ll)\b)|(?<=\w) (-) (?=\w)")


class Pieces:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # so that a mark in a user's text stays text

    @classmethod
    def of(cls, backbone: Backbone, texts: Iterable[str] = ()) -> Self:
        """The texts give the scratch model its words, and are not read otherwise."""
        if backbone.folder:
            from transformers import AutoTokenizer

            return cls(AutoTokenizer.from_pretrained(backbone.folder).backend_tokenizer)
        words = [*_SCRATCH_MARKS, *sorted({word for text in texts for word in tokenise(text)})]
        tokenizer = Tokenizer(models.WordLevel({word: index for index, word in enumerate(words)}, "[UNK]"))
        tokenizer.normalizer, tokenizer.pre_tokenizer = (
            normalizers.Lowercase(),
            pre_tokenizers.WhitespaceSplit(),
        )
        tokenizer.add_special_tokens(list(_SCRATCH_MARKS))
        return cls(tokenizer)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(Tokenizer.from_file(str(folder / "tokenizer.json")))

    def save(self, folder: Path) -> None:
        # Not `Tokenizer.save`, which reports a full disk as a bare Exception.
        (folder / "tokenizer.json").write_text(self.tokenizer.to_str(), encoding="utf-8")

    def __len__(self) -> int:
        return int(self.tokenizer.get_vocab_size())

    def mark(self, token: str) -> int:
        if (index := self.tokenizer.token_to_id(token)) is None:
            raise UserError(f"This backbone has no {token} token, so it is not of the kind that is needed.")
        return int(index)

    def marks(self) -> list[int]:
        return [index for index, token in self.tokenizer.get_added_tokens_decoder().items() if token.special]

    def continues_a_word(self, token: int) -> bool:
        """Of a WordPiece token."""
        return str(self.tokenizer.id_to_token(token)).startswith("##")

    def align(self, words: Sequence[str]) -> tuple[list[int], list[int]]:
        """Token ids, and the word that each belongs to. A word has the same ids wherever it stands."""
        if isinstance(self.tokenizer.model, models.WordPiece):
            words = [_DASHES.get(word, word) for word in words]
        encoded = self.tokenizer.encode([f" {word}" for word in words], None, True, add_special_tokens=False)
        return encoded.ids, cast(list[int], encoded.word_ids)

    def ids(self, text: str) -> list[int]:
        return self.align(split_words(text))[0]

    def text(self, ids: Sequence[int]) -> str:
        text = self.tokenizer.decode(list(ids))
        if isinstance(self.tokenizer.model, models.WordPiece):
            text = _CUT_WORD.sub(lambda cut: cut[1] or cut[2], text)
            text = text.translate(str.maketrans({dash: plain for plain, dash in _DASHES.items()}))
        return detokenise(text.split())
