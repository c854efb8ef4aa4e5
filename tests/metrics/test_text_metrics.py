"""What holds for every text metric."""

import json
import os
import subprocess
import sys
from dataclasses import asdict
from importlib.metadata import version

import pytest

from bench.metrics.bleu import Bleu
from bench.metrics.diversity import Distinct, SelfBleu
from bench.metrics.length import Length
from bench.metrics.meteor import Meteor
from bench.metrics.rouge import RougeL
from text_cases import score

LIBRARIES = {
    Bleu: "sacrebleu",
    RougeL: "rouge-score",
    Meteor: "nltk",
    Distinct: "sacrebleu",
    SelfBleu: "nltk",
    Length: "sacrebleu",
}
every_metric = pytest.mark.parametrize("metric", LIBRARIES)

FRESH_START = """
import sys
from bench.examples import Output
from bench.metric import Sample
from bench.metrics import bleu, diversity, length, meteor, rouge

assert not {"nltk", "numpy", "rouge_score", "sacrebleu"} & set(sys.modules)
sample = Sample([Output("the beer was cold")], ["the beer was frigid"])
for kind in bleu.Bleu, rouge.RougeL, diversity.Distinct, diversity.SelfBleu, length.Length:
    kind("metric", kind.config_class()(), None).score(sample)
assert "nltk" not in sys.modules

import nltk
nltk.data.path.clear()
print(meteor.Meteor("meteor", meteor.Meteor.config_class()(), None).score(sample).value)
assert not {"pandas", "torch"} & set(sys.modules)
"""


@every_metric
@pytest.mark.parametrize(
    ("variant", "plain"),
    [
        ("I did n't like the waiter 's tone .", "I didn't like the waiter's tone."),
        ("The soup was cold.\nWe left early.", "The soup was cold. We left early."),
        ("THE  “pa\u0302te\u0301” wasn’t good", 'the "pâté" wasn\'t good'),
    ],
)
def test_the_form_of_a_text_does_not_matter(metric, variant, plain):
    expected = score(metric, [plain, plain], [plain, plain])
    assert score(metric, [variant, plain], [plain, variant]) == expected
    if metric in (Bleu, RougeL):
        assert expected.value == pytest.approx(100)


@every_metric
@pytest.mark.filterwarnings("error")
def test_empty_outputs_score_zero(metric):
    result = score(metric, ["", " "], ["good beer", ""])
    assert (result.value, len(result.counts)) == (0, 2)


@every_metric
def test_a_score_is_plain_json_without_text(metric):
    texts = ["the soup was very cold", "the soup was hot"]
    result = score(metric, texts, texts[::-1])
    assert "soup" not in json.dumps(asdict(result), allow_nan=False)
    assert result.signature.endswith(f"|{LIBRARIES[metric]}:{version(LIBRARIES[metric])}")
    assert score(metric, texts, texts[::-1]) == result


@pytest.mark.parametrize("metric", [Bleu, Distinct, SelfBleu])
def test_each_order_has_its_own_signature(metric):
    assert len({score(metric, ["ale"], ["ale"], order=order).signature for order in range(1, 5)}) == 4


@pytest.mark.parametrize("metric", [Bleu, RougeL, Meteor])
def test_unequal_lists_are_not_cut_to_the_shorter(metric):
    with pytest.raises(ValueError, match="shorter"):
        score(metric, ["ale", "stout"], ["ale"])


def test_metrics_import_late_and_need_no_nltk_data(tmp_path):
    environment = {**os.environ, "HOME": str(tmp_path), "NLTK_DATA": ""}
    child = subprocess.run([sys.executable, "-P", "-c", FRESH_START], env=environment, capture_output=True)
    assert child.returncode == 0, child.stderr.decode()
    assert float(child.stdout) == pytest.approx(99.22, abs=0.005)
