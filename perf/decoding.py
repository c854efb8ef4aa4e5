"""Beam search against transformers' `generate` and CTranslate2, and PPLM against one example at a time.

All sides use fp32. The models are not fine-tuned and would stop at odd places, so every output is 20 tokens.
"""

from functools import partial
from importlib.util import find_spec
from tempfile import TemporaryDirectory

import cases
from timing import Timing, clock, race

TOKENS, BEAMS = 20, 5
PLANS = {"cpu": 64, "cuda": 1024}
BATCH_SIZES = {"cpu": (16, 64), "cuda": (256, 1024)}  # a rival gets the best of these
LIMITS = [f"decoding.{limit}_tokens={TOKENS}" for limit in ("min", "max")] + [f"decoding.beams={BEAMS}"]


def set_up(name, given):
    plainly = ["decoding.token_reward=0", "decoding.no_repeat_ngram=0"]
    plainly += ["hint=false"] if name == "alsecond" else []
    made = cases.system(
        name, given, *LIMITS, *plainly, f"decoding.batch_size={BATCH_SIZES[given.device][-1]}"
    )
    plans = [example.plan for example in cases.sentences(given.offline)[: PLANS[given.device]]]
    return made, made.build(made.new_pieces([])).eval(), plans


def timed(write, inputs, given, batch_sizes):
    """`write` takes some inputs and a batch size. The result shows whether the sides wrote the same."""
    from bench.hashing import digest

    write(inputs if given.device == "cuda" else inputs[:2], batch_sizes[0])
    timings = []
    for size in batch_sizes:
        start = clock(given.device)
        texts = write(inputs, size)
        timings.append(
            Timing(clock(given.device) - start, f"batch {size}, first texts {digest(texts[:8])[:6]}")
        )
    return min(timings, key=lambda timing: timing.seconds)


def in_batches(write, sources, size):
    """Sorted by length, as a careful engineer would."""
    order = sorted(range(len(sources)), key=lambda row: len(sources[row]))
    batches = ([sources[row] for row in order[start : start + size]] for start in range(0, len(order), size))
    texts = dict(zip(order, (text for batch in batches for text in write(batch)), strict=True))
    return [texts[row] for row in range(len(sources))]


def our_search(name, given):
    from bench.process import tune_process

    tune_process()
    made, network, plans = set_up(name, given)
    made.network = network.to(given.device)
    return timed(
        lambda some, _: [o.text for o in made.generate(some)], plans, given, [made.decoding.batch_size]
    )


def rival_inputs(name, given):
    import torch

    made, network, plans = set_up(name, given)
    with torch.no_grad():
        decoder = network.decoder(plans[:1], made.decoding)[0]
    sources = [network.source(plan) + [decoder.start] * (name == "alsecond") for plan in plans]
    return made.backbone.folder, network.pieces, sources, list(decoder.banned), decoder.end


def generate(name, given):
    import transformers
    from plain_transformers import padded

    folder, pieces, sources, banned, end = rival_inputs(name, given)
    kind = transformers.GPT2LMHeadModel if name == "alsecond" else transformers.T5ForConditionalGeneration
    model, side = kind.from_pretrained(folder).to(given.device), "left" if name == "alsecond" else "right"
    settings = {"min_new_tokens": TOKENS, "max_new_tokens": TOKENS, "suppress_tokens": banned or None}

    def write(batch):
        ids, mask = (
            padded(rows, given.device, 0, side) for rows in (batch, [[1] * len(row) for row in batch])
        )
        written = model.generate(ids, attention_mask=mask, num_beams=BEAMS, pad_token_id=end, **settings)
        return list(map(pieces.text, written[:, -TOKENS:].tolist()))

    return timed(partial(in_batches, write), sources, given, BATCH_SIZES[given.device])


def ctranslate2(name, given):
    import ctranslate2
    import torch

    folder, pieces, sources, banned, _ = rival_inputs(name, given)
    tokens, threads = pieces.tokenizer.id_to_token, torch.get_num_threads()
    settings = {"beam_size": BEAMS, "suppress_sequences": [[tokens(i)] for i in banned if tokens(i)]}
    with TemporaryDirectory() as converted:
        ctranslate2.converters.TransformersConverter(str(folder)).convert(converted, force=True)
        kind = ctranslate2.Generator if name == "alsecond" else ctranslate2.Translator
        model = kind(converted, given.device, compute_type="float32", intra_threads=threads)

    def write(batch):
        words = [list(map(tokens, source)) for source in batch]
        if name == "t5":
            found = model.translate_batch(
                words, min_decoding_length=TOKENS, max_decoding_length=TOKENS, **settings
            )
            return [pieces.text(list(map(pieces.mark, result.hypotheses[0]))) for result in found]
        found = model.generate_batch(
            words, min_length=TOKENS, max_length=TOKENS, include_prompt_in_result=False, **settings
        )
        return [pieces.text(result.sequences_ids[0][-TOKENS:]) for result in found]

    return timed(partial(in_batches, write), sources, given, BATCH_SIZES[given.device])


def pplm(given, batched):
    if batched:
        from bench.process import tune_process

        tune_process()
    import plain_transformers
    import torch
    from transformers import GPT2LMHeadModel

    from bench import TrainingData

    made = cases.system("pplm", given, *LIMITS)
    made.fit(TrainingData([], [], [], ()), None)
    config, mark = made.config.decoding, made.pieces.mark("<|endoftext|>")
    plans = [
        example.plan for example in cases.sentences(given.offline)[: config.batch_size if batched else 3]
    ]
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
    given = parser.parse_args()
    for name in given.systems:
        if name == "pplm":
            rivals = {"one example at a time": (partial(pplm, given, False), 10)}
            race("PPLM on gpt2", partial(pplm, given, True), rivals, given.rounds)
            continue
        rivals = {"generate": (partial(generate, name, given), 2)}
        if find_spec("ctranslate2") and not given.offline:
            rivals["CTranslate2"] = (partial(ctranslate2, name, given), None)
        job = f"Beam search on {cases.BACKBONES[name]}, {PLANS[given.device]} plans"
        race(job, partial(our_search, name, given), rivals, given.rounds)


if __name__ == "__main__":
    main()
