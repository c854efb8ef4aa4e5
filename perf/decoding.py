"""Beam search against transformers' `generate` and CTranslate2, and PPLM against one example at a time.

All sides use fp32. Beam search is raced twice: with briefly fine-tuned models, which end their sentences
as in a real run, and with every output held to 20 tokens, where there is the least work to spare.
"""

from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory

import cases
from timing import Rival, Timing, clock, race, time_in_child

from bench.hashing import digest

TOKENS, BEAMS = 20, 5
ENDS = {"own": (1, 48), "fixed": (TOKENS, TOKENS)}  # the fewest and most tokens
PLANS = {"cpu": 64, "cuda": 1024}
BATCH_SIZES = {"cpu": (8, 24, 64), "cuda": (256, 1024)}  # a rival gets the best of these


@dataclass(frozen=True)
class Search:
    name: str
    backbone: Path
    shortest: int
    longest: int

    @property
    def continues(self):
        """Whether the output follows the source in one sequence."""
        return self.name == "alsecond"


def set_up(search, given):
    """The search is a plain one, since the rivals have no hint, no noise and no reward for length."""
    decoding = {"beams": BEAMS, "token_reward": 0, "beam_noise": 0, "no_repeat_ngram": 0}
    decoding |= {"min_tokens": search.shortest, "max_tokens": search.longest}
    decoding |= {"batch_size": BATCH_SIZES[given.device][-1]}
    settings = [f"backbone={search.backbone}", *(f"decoding.{key}={v}" for key, v in decoding.items())]
    made = cases.system(search.name, given, *settings, *["hint=false"] * search.continues)
    unseen = cases.sentences(given)[cases.TUNING_SENTENCES :] + cases.sentences(given, "validation")
    plans = [example.plan for example in unseen[: PLANS[given.device]]]
    return made, made.build(made.new_pieces([])).eval(), plans


def timed(write, inputs, given, size):
    """`write` takes some inputs and a batch size. The result shows whether the sides wrote the same."""
    write(inputs if given.device == "cuda" else inputs[:2], size)
    start = clock(given.device)
    texts = write(inputs, size)
    return Timing(clock(given.device) - start, f"batch {size}, texts {digest(texts)[:6]}")


def in_batches(write, sources, size):
    """Sorted by length, as a careful engineer would."""
    order = sorted(range(len(sources)), key=lambda row: len(sources[row]))
    batches = ([sources[row] for row in order[start : start + size]] for start in range(0, len(order), size))
    texts = dict(zip(order, (text for batch in batches for text in write(batch)), strict=True))
    return [texts[row] for row in range(len(sources))]


def our_search(search, given):
    made, network, plans = set_up(search, given)
    made.network = network.to(given.device)
    return timed(
        lambda some, _: [o.text for o in made.generate(some)], plans, given, made.decoding.batch_size
    )


def rival_inputs(search, given):
    import torch

    made, network, plans = set_up(search, given)
    with torch.no_grad():
        decoder = network.decoder(plans[:1], made.decoding)[0]
    sources = [network.source(plan) + [decoder.start] * search.continues for plan in plans]

    def text(tokens):
        return network.pieces.text(list(takewhile(decoder.end.__ne__, tokens)))

    return made.backbone.folder, network.pieces, sources, decoder, text


def generate(search, given, size):
    import transformers
    from plain_transformers import padded

    folder, _, sources, decoder, text = rival_inputs(search, given)
    kind = transformers.GPT2LMHeadModel if search.continues else transformers.T5ForConditionalGeneration
    model, side = kind.from_pretrained(folder).to(given.device), "left" if search.continues else "right"
    settings = {
        "num_beams": BEAMS,
        "length_penalty": 0.0,
        "min_new_tokens": search.shortest,
        "max_new_tokens": search.longest,
        "suppress_tokens": list(decoder.banned) or None,
        "pad_token_id": decoder.end,
    }

    def write(batch):
        ids, mask = (
            padded(rows, given.device, 0, side) for rows in (batch, [[1] * len(row) for row in batch])
        )
        written = model.generate(ids, attention_mask=mask, **settings)
        return list(map(text, written[:, ids.shape[1] if search.continues else 1 :].tolist()))

    return timed(partial(in_batches, write), sources, given, size)


def ctranslate2(search, given, size):
    import ctranslate2
    import torch

    folder, pieces, sources, decoder, text = rival_inputs(search, given)
    tokens, threads = pieces.tokenizer.id_to_token, torch.get_num_threads()
    banned = [[tokens(token)] for token in decoder.banned if tokens(token)]
    settings = {"beam_size": BEAMS, "length_penalty": 0.0, "suppress_sequences": banned}
    with TemporaryDirectory() as converted:
        ctranslate2.converters.TransformersConverter(str(folder)).convert(converted, force=True)
        kind = ctranslate2.Generator if search.continues else ctranslate2.Translator
        model = kind(converted, given.device, compute_type="float32", intra_threads=threads)

    def write(batch):
        words = [list(map(tokens, source)) for source in batch]
        if search.continues:
            limits = {"min_length": search.shortest, "max_length": search.longest}
            found = model.generate_batch(words, include_prompt_in_result=False, **limits, **settings)
            return [text(result.sequences_ids[0]) for result in found]
        limits = {"min_decoding_length": search.shortest, "max_decoding_length": search.longest}
        found = model.translate_batch(words, **limits, **settings)
        return [text(map(pieces.mark, result.hypotheses[0])) for result in found]

    return timed(partial(in_batches, write), sources, given, size)


def pplm(given, batched):
    import plain_transformers
    import torch
    from transformers import GPT2LMHeadModel

    from bench import TrainingData

    made = cases.system("pplm", given, f"decoding.min_tokens={TOKENS}", f"decoding.max_tokens={TOKENS}")
    made.fit(TrainingData([], [], [], ()), None)
    config, mark = made.config.decoding, made.pieces.mark("<|endoftext|>")
    plans = [example.plan for example in cases.sentences(given)[: config.batch_size if batched else 3]]
    if not batched:
        del made.gpt2
        model = GPT2LMHeadModel.from_pretrained(made.backbone.folder).to(given.device).requires_grad_(False)

    def sample(scores, _place):
        top, words = scores.index_fill(0, torch.tensor(mark, device=scores.device), -torch.inf).topk(
            config.top_k
        )
        return int(words[top.softmax(0).multinomial(1)])

    start = clock(given.device)
    if batched:
        made.generate(plans)
    for plan in () if batched else plans:
        plain_transformers.pplm(model, mark, made.bag(plan), config, sample)
    return Timing((clock(given.device) - start) / len(plans), "for each sentence")


def main():
    parser = cases.options(__doc__)
    parser.add_argument("systems", nargs="*", default=["alsecond", "t5", "pplm"])
    parser.add_argument("--ends", choices=list(ENDS), help="race beam search only in this way")
    given = parser.parse_args()
    for name in given.systems:
        if name == "pplm":
            rivals = [Rival("one example at a time", 10, [partial(pplm, given, False)])]
            race("PPLM on gpt2", partial(pplm, given, True), rivals, given.rounds)
            continue
        backbone = time_in_child(partial(cases.tuned_backbone, name, given), tuned=True).result
        for ends in [given.ends] if given.ends else ENDS:
            search = Search(name, backbone, *ENDS[ends])
            sizes = BATCH_SIZES[given.device]
            rivals = [Rival("generate", 2, [partial(generate, search, given, size) for size in sizes])]
            if find_spec("ctranslate2") and not given.random_weights:
                rivals += [
                    Rival("CTranslate2", None, [partial(ctranslate2, search, given, n) for n in sizes])
                ]
            job = f"Beam search on {cases.BACKBONES[name]}, {PLANS[given.device]} plans, {ends} ends"
            race(job, partial(our_search, search, given), rivals, given.rounds)


if __name__ == "__main__":
    main()
