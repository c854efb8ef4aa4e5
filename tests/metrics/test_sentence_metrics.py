import pytest
import torch
from sacrebleu.metrics import BLEU
from tokenizers import Tokenizer, models, pre_tokenizers

from bench import Output, Plan, Sample, Step
from bench.metrics.capsnet.model import Head, margin_loss, squash
from bench.metrics.capsnet.readings import read
from bench.pieces import Pieces
from bench.registry import METRICS
from bench.runner import load_data
from corpora import all_reviews, workspace

OUTPUTS = ["the food is great and the service is slow.", "the staff is rude."]
REFERENCES = ["The food is great but the service is very slow.", "Sadly the staff is rude to everyone."]


def score(name, outputs, references=(), plans=()):
    return METRICS.create(name, workspace("demo")).score(
        Sample(list(map(Output, outputs)), references, plans)
    )


@pytest.mark.parametrize(
    ("name", "value"), [("paper-bleu-3", 36.36), ("paper-bleu-4", 11.11), ("paper-rouge-l", 73.86)]
)
@pytest.mark.parametrize("stop", [".", " ."])
def test_a_worked_case_of_the_papers_definitions(name, value, stop):
    outputs = [text.replace(".", stop) for text in OUTPUTS]
    assert score(name, outputs, REFERENCES).value == pytest.approx(value, abs=0.005)


def test_that_case_has_the_counts_and_the_true_bleu_of_sacrebleu():
    from bench.metrics.bleu import corpus_bleu

    sums = torch.tensor(score("paper-bleu-4", OUTPUTS, REFERENCES).counts).sum(0).tolist()
    assert sums == [13, 8, 4, 1, 15, 13, 11, 9]
    assert corpus_bleu([15, 19, *sums]) == pytest.approx(29.35, abs=0.005)


def test_self_precision_is_sacrebleus_against_all_the_others():
    texts = [sentence for review in all_reviews()[:12] for sentence in review.sentences] + ["Too short."]
    bleu = BLEU(effective_order=False)
    expected = [
        bleu.corpus_score([t], [[o] for o in texts[:n] + texts[n + 1 :]]).precisions[3]
        for n, t in enumerate(texts)
    ]
    assert [row[0] for row in score("paper-self-bleu-4", texts).counts] == pytest.approx(expected)


def test_dist_divides_by_tokens_and_minds_case():
    assert score("paper-dist-2", ["good beer", "Good beer", "good beer"]).value == pytest.approx(2 / 6)


def test_meteor_leaves_marks_on_their_words():
    pair = ["the soup was cold"], ["The soup was cold."]
    assert score("paper-meteor", *pair).value == pytest.approx(75 * (1 - 0.5 / 27))


def test_an_empty_output_scores_zero():
    assert score(
        "paper-rouge-l", ["", "...", REFERENCES[1]], [*REFERENCES, REFERENCES[1]]
    ).value == pytest.approx(100 / 3)


@pytest.mark.parametrize(
    ("phrase", "text", "whole", "substring"),
    [
        ("ok", "we took the soup", 0, 1),
        ("wait staff", "The Wait  Staff, however", 1, 1),
        ("was n't good", "it wasn’t good.", 1, 0),
        ("n't good", "it wasn't good.", 1, 1),
        ("priced", "well-priced", 1, 1),
        ("fish tacos", "tacos with fish", 0, 0),
    ],
)
def test_coverage_takes_whole_words(phrase, text, whole, substring):
    plans = [Plan("", (Step("soup", "positive", phrase),))]
    assert [score(name, [text], plans=plans).value for name in ("cov-o", "paper-cov-o")] == [whole, substring]


def test_coverage_is_a_share_of_all_pairs():
    steps = [
        Step("food", "positive", "great"),
        Step("food", "positive", "hot"),
        Step("bar", "negative", "slow"),
    ]
    plans = [Plan("", tuple(steps)), Plan("", (Step("staff", "negative", "kind"),))]
    assert [score(name, OUTPUTS, plans=plans).value for name in ("cov-a", "cov-o", "cov-ao")] == [
        0.75,
        0.5,
        0.25,
    ]


@pytest.mark.parametrize("settings", [[], ["append_aspect=false", "training.batch_size=8"]])
def test_accuracy_needs_the_aspect_and_the_planned_sentiment(settings):
    place = workspace("demo", *(f"classifier.{one}" for one in settings))
    data, metric = load_data(place, "demo", "sentence"), METRICS.create("acc", place)
    metric.prepare(data)
    test = data.split("test")

    def accuracy(texts, plans):
        return metric.score(Sample(list(map(Output, texts)), texts, plans)).value

    texts = [example.text for example in test]
    true = accuracy(texts, [example.plan for example in test])
    assert true == pytest.approx(metric.judge_findings()["accuracy on demo's test split"])
    assert true > 0.55
    assert accuracy(["it was lovely"] * len(test), [example.plan for example in test]) == 0
    each = [
        [Plan("", tuple(Step(s.aspect, kind) for s in e.plan.steps)) for e in test]
        for kind in ("positive", "neutral", "negative")
    ]
    assert sum(accuracy(texts, plans) for plans in each) == pytest.approx(1)


def test_an_aspect_is_appended_or_else_found_wherever_it_is_a_whole_word():
    words = ["[UNK]", "[CLS]", "[SEP]", "the", "wait", "##er", "staff", "and"]
    tokenizer = Tokenizer(models.WordPiece({word: index for index, word in enumerate(words)}))
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    text = "The wait and the waiter and wait staff"
    questions = [(text, "Wait"), ("staff", "staff"), (text, "waiter"), (text, "soup")]

    shared, alone = read(questions, Pieces(tokenizer), append_aspect=False)
    assert (shared.sentence, shared.suffix) == ([1, 3, 4, 7, 3, 4, 5, 7, 4, 6, 2], [])
    assert (shared.places, alone.places) == ({0: [2, 8], 2: [5, 6], 3: range(11)}, {1: [1]})

    pairs = read(questions, Pieces(tokenizer), append_aspect=True)
    assert [pair.suffix for pair in pairs] == [[4, 2], [6, 2], [4, 5, 2], [0, 2]]
    assert (pairs[2].sentence, pairs[2].places) == (shared.sentence, {2: range(11, 14)})


def test_the_capsule_head_follows_its_equations():
    torch.manual_seed(0)
    head, states = Head(6, 4, 0.0), torch.randn(1, 7, 6)
    words, aspect = squash(head.words(states[0, :4])), squash(head.aspect(states[0, 4:6].mean(0)))
    attention = torch.stack([word @ head.attention.weight @ aspect for word in words]).softmax(0)
    routing = [
        torch.stack([word @ head.routing.weight @ squash(z) for z in head.guides]).softmax(0)
        for word in words
    ]
    sums = [5 * sum(attention[i] * routing[i][c] * words[i] for i in range(4)) for c in range(3)]
    places = torch.arange(7)[None]
    expected = torch.stack([total.norm() ** 2 / (1 + total.norm() ** 2) for total in sums])
    torch.testing.assert_close(head(states, places < 4, (places >= 4) & (places < 6))[0], expected)
    assert margin_loss(torch.tensor([[0.5, 0.3, 0.05]]), torch.tensor([0])) == pytest.approx(
        0.4**2 + 0.6 * 0.2**2
    )
