"""What holds for every fine-tuned transformer."""

from dataclasses import replace

import numpy as np
import plain_loop
import plain_transformers as plain
import pytest
import torch
from transformers import GPT2LMHeadModel, T5ForConditionalGeneration

from bench.decoding import Decoder
from bench.hardware import Hardware
from bench.systems.transformer.finetuning import Finetuning
from bench.systems.transformer.network import Encoded
from bench.systems.transformer.system import sample_within
from bench.training.config import Training
from bench.training.loop import Trainer
from commands import bench, bench_json, refusal, values
from small_transformers import network, plans, sentences

NAMES = ["alsecond", "t5", "unilm", "unilm-v2", "bert-gen"]
SEARCHES = {
    "greedy": ["decoding.strategy=greedy"],
    "sample": ["decoding.strategy=sample"],
    "beam": ["decoding.beams=3", "decoding.length_penalty=1.0"],
}


@pytest.fixture(params=[0, 1500, 10**9], ids=["apart", "in groups", "together"])
def grouping(request, monkeypatch):
    monkeypatch.setattr("bench.systems.transformer.attention.SPARE_SCORES", request.param)


def assert_same_gradients(model, ours, theirs, tolerance=1e-3):
    assert ours.item() == pytest.approx(theirs.item(), rel=tolerance)
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    first, second = (
        torch.cat([part.flatten() for part in torch.autograd.grad(loss, parameters, materialize_grads=True)])
        for loss in (ours, theirs)
    )
    assert (first - second).norm() <= tolerance * second.norm()


def mean_loss(loss, items):
    return loss / sum(len(item.target) for item in items)


@pytest.mark.parametrize("kind", ["max-pool", "span"])
def test_alsecond_has_the_loss_and_gradients_of_the_plain_model(backbones, device, grouping, kind):
    model, _ = network("alsecond", backbones, f"sentiment_loss={kind}", device=device)
    items = model.encode(sentences())
    theirs = plain.alsecond_loss(model.gpt2.model, model.queries, items, model.mark, model.config)
    assert_same_gradients(model, mean_loss(model.loss(items), items), theirs)


def test_t5_has_the_loss_and_gradients_of_transformers(backbones, device, grouping):
    model, _ = network("t5", backbones, device=device)
    items = model.encode(sentences())
    items.append(Encoded(items[0].source * 20, items[0].target * 20))  # past the last bucket of distances
    assert_same_gradients(model, mean_loss(model.loss(items), items), plain.t5_loss(model.model, items))


def test_bert_gen_has_the_loss_and_gradients_of_the_padded_layout(backbones, device, grouping):
    model, _ = network("bert-gen", backbones, device=device)
    items = model.encode(sentences())
    torch.manual_seed(1)
    slots = [model._corrupt(item.target) for item in items]
    torch.manual_seed(1)
    ours = mean_loss(model.loss(items), items)
    assert_same_gradients(model, ours, plain.bert_gen_loss(model.model, items, slots, 0.1))


@pytest.mark.parametrize("name", NAMES)
def test_bf16_trains_and_decodes_near_fp32(backbones, device, name):
    model, decoding = network(name, backbones, "dropout=0.1", device=device)
    items = model.encode(sentences())
    exact = model.text_loss(items).item()
    with Hardware(device, "bf16").autocast():
        assert model.text_loss(items).item() == pytest.approx(exact, rel=0.03)
        with torch.no_grad():
            assert len(model.write(plans(), decoding, range(8))) == 8
        loss = model.train().loss(items)
    loss.backward()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


def uncached(model, plan, decoding, ends):
    """Each step reads the whole sequence again, through the training path."""

    def step(tokens, state):
        written = torch.cat([state[0], tokens[:, None]], 1)
        logits = torch.stack([next_logits(model, plan, row[1:]) for row in written.tolist()])
        return ends(logits, written), (written,)

    cached = model.decoder([plan], decoding)[0]
    return Decoder(step, cached.start, cached.end, decoding, cached.banned)


def next_logits(model, plan, written):
    item = Encoded(model.source(plan), [*written, 0])
    if hasattr(model, "slot_states"):
        return model.model.cls(model.slot_states([item], [[model.mask] * len(item.target)]))[-1]
    if not hasattr(model, "gpt2"):
        source, target = (
            torch.tensor([ids], device=model.device) for ids in (item.source, [model.start, *written])
        )
        return model.model(source, decoder_input_ids=target).logits[0, -1]
    from bench.systems.alsecond.hints import hint_units, next_hints

    columns, texts = (
        model._prefix(plan)[1],
        [model.pieces.text(written[:end]) for end in range(len(item.target))],
    )
    on = [next_hints(hint_units(plan.steps), text) for text in texts]
    hints = [
        (columns[column], range(row, row + 1)) for row, own in enumerate(on) for column in own if column >= 0
    ]
    annotated = replace(model.encode(sentences()[:1])[0], source=item.source, target=item.target)
    annotated = replace(annotated, columns=[hint[0] for hint in hints], hinted=[hint[1] for hint in hints])
    return plain.alsecond_logits(model.gpt2.model, model.queries, [annotated], model.mark, 0.6)[0, -1]


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("name", ["alsecond", "t5", "unilm-v2"])
@torch.no_grad()
def test_cached_decoding_in_a_batch_equals_uncached_decoding_alone(backbones, device, name, search):
    model, decoding = network(name, backbones, "decoding.max_tokens=9", *SEARCHES[search], device=device)
    chosen = plans()[:5]
    cached, state = model.decoder(chosen, decoding)
    favoured = sorted({token for plan in chosen for token in model.source(plan)})

    def ends(logits, written):
        # A random model would neither stop nor write its phrases, and then no row or hint would ever end.
        logits = logits.clone()
        logits[:, favoured] += 3
        logits[:, cached.end] += 9 * (written[:, -1] % 3 == 0) * (written.shape[1] > 2)
        return logits

    def step(tokens, state):
        logits, inner = cached.step(tokens, state[1:])
        written = torch.cat([state[0], tokens[:, None]], 1)
        return ends(logits, written), (written, *inner)

    nothing = torch.zeros(5, 0, dtype=torch.long, device=device)
    together = replace(cached, step=step)((nothing, *state), range(5))
    alone = [
        uncached(model, plan, decoding, ends)((nothing[:1],), [seed])[0] for seed, plan in enumerate(chosen)
    ]
    assert together == alone
    assert len(set(map(len, together))) > 1


@pytest.mark.parametrize(
    ("name", "kind"), [("alsecond", GPT2LMHeadModel), ("t5", T5ForConditionalGeneration)]
)
@torch.no_grad()
def test_beam_search_equals_that_of_transformers(backbones, name, kind):
    plainly = ["hint=false"] if name == "alsecond" else ["decoding.no_repeat_ngram=2"]
    model, decoding = network(
        name,
        backbones,
        "decoding.max_tokens=70",
        "decoding.length_penalty=0.0",
        "decoding.min_tokens=70",
        *plainly,
    )
    theirs = kind.from_pretrained(backbones["gpt2" if name == "alsecond" else "t5"])
    decoder, state = model.decoder(plans()[:3], decoding)
    for plan, tokens in zip(plans(), decoder(state, range(3)), strict=False):
        source = model.source(plan) + [decoder.start] * (name == "alsecond")
        limits = {
            "min_new_tokens": 70,
            "max_new_tokens": 70,
            "no_repeat_ngram_size": decoding.no_repeat_ngram,
        }
        found = theirs.generate(
            torch.tensor([source]), num_beams=2, suppress_tokens=list(decoder.banned), **limits
        )
        assert tokens == found[0, -70:].tolist()


@pytest.mark.parametrize("name", NAMES)
@torch.no_grad()
def test_a_prompt_starts_the_output(backbones, name):
    model, decoding = network(name, backbones, "decoding.prompt_tokens=2", "decoding.max_tokens=4")
    words = sentences()[0].text.lower().split()
    asked = [replace(plans()[0], opening=" ".join(words[:3])), plans()[1]]
    prompted, free = model.write(asked, decoding, [0, 0])
    assert prompted.text.split()[:2] == words[:2]
    assert free == model.write(plans()[1:2], decoding, [0])[0]


def test_a_backbone_of_another_kind_is_refused(backbones):
    from bench import UserError

    with pytest.raises(UserError, match="gpt2 model is needed"):
        network("alsecond", {"gpt2": backbones["t5"]})


RUN = "run --dataset demo --task sentence --preset smoke --metrics cov-ao --set datasets.demo.labelled=40 "
RUN += "--set pseudo_labels.sentences=0 --set training.epochs=2 "


@pytest.mark.parametrize("words", [1, 30, 60])
def test_a_limit_on_words_takes_the_same_sample_in_any_order(words):
    sample = sample_within(sentences(), words)
    assert sample == sample_within(sentences()[::-1], words)
    sizes = [len(example.text.split()) for example in sample_within(sentences(), words + 30)]
    assert len(sample) == 1 or sum(sizes[: len(sample)]) <= words
    assert sum(sizes[: len(sample) + 1]) > words
    assert sample_within(sentences(), 0) == sample_within(sentences(), 10_000) == sentences()


def test_alsecond_end_to_end(device):
    result = bench_json(f"{RUN} --system alsecond --device {device}")
    assert list(result["models"]) == ["G0", "G1"]
    assert set(values(result)) == {"cov-ao", "length"}
    assert "AlSeCond-G1 (scratch; no pseudo labels" in " ".join(
        row["system"] for row in bench_json("table 3")
    )


def test_only_the_paper_protocol_gives_the_opening_and_its_row_says_so():
    for protocol, given in (("fair", False), ("paper", True)):
        bench(f"{RUN} --system alsecond --protocol {protocol}")
        rows = [row for row in bench_json(f"table 3 --protocol {protocol}") if row["seeds"]]
        assert {"given the reference's opening" in row["system"] for row in rows} == {given}


def test_without_yelp_it_stops_before_training_and_names_both_ways_on(tmp_path):
    message = refusal(
        "run --system t5 --dataset demo --task sentence --preset smoke --set datasets.demo.pool=0"
    )
    assert "Yelp-JSON.zip" in message
    assert "pseudo_labels.sentences=0" in message
    assert not (tmp_path / "cache" / "judge").exists()


def test_an_epoch_of_finetuning_equals_the_plain_loops(backbones, monkeypatch, tmp_path):
    # The clip is always active, as in real runs, so the scale of the loss does not matter.
    training = Training(epochs=1, batch_size=2, learning_rate=1e-2, clip=0.01)
    ours, theirs = (network("t5", backbones, "dropout=0", "train_embeddings=true")[0] for _ in range(2))
    items = ours.encode(sentences())
    before = ours.text_loss(items).item()
    monkeypatch.setattr(Trainer, "_dice", lambda *_: np.random.default_rng(0))
    Finetuning(ours, sentences(), sentences(), Trainer(Hardware(), 0, tmp_path)).train("stage", training)
    theirs.model = T5ForConditionalGeneration.from_pretrained(backbones["t5"], dropout_rate=0.0)

    def loss(rows):
        return plain.t5_loss(theirs.model, [items[row] for row in rows])

    list(plain_loop.train(theirs.model, loss, len(items), training, scales={}))
    after = ours.text_loss(items).item()
    assert after == pytest.approx(theirs.text_loss(items).item(), rel=1e-4)
    assert after < 0.9 * before
