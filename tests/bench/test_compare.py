import csv
import io
from statistics import fmean, stdev

import pytest

import bench as api
from commands import bench, bench_json, refusal, values

RUN = "run --dataset demo --preset smoke --metrics bleu-4,self-bleu-4 --system "


@pytest.fixture
def runs():
    return [
        values(bench_json(RUN + name))
        for name in ("lookup", "lookup --seed 1", "lookup --seed 2", "template")
    ]


def test_compare_gives_the_difference_of_the_means(runs):
    [result] = bench_json("compare lookup template")
    found = result["metrics"]["bleu-4"]
    assert found["difference"] == pytest.approx(fmean(run["bleu-4"] for run in runs[:3]) - runs[3]["bleu-4"])
    assert 0 < found["interval"][0] < found["difference"] < found["interval"][1]
    assert found["p"] <= found["holm_p"] < 0.05
    assert "95% interval" in bench("compare Lookup template --metrics self-bleu-4")
    assert "Did you mean 'lookup'" in refusal("compare lokup template")


def test_a_table_has_a_spread_for_several_seeds_an_interval_for_one_and_marks(runs):
    lookup, template = bench_json("table 3 --dataset demo --against template")
    spread = stdev(run["bleu-4"] for run in runs[:3])
    assert (lookup["spread"]["bleu-4"], template["spread"], template["anchor"]) == (spread, {}, True)
    assert f"{lookup['measured']['bleu-4']:.2f} ({spread:.2f})*" in bench("table 3 --against template")
    assert f"{runs[3]['bleu-4']:.2f} ±" in bench("table 3")
    row = list(csv.DictReader(io.StringIO(bench("table 3 --dataset demo --format csv"))))[1]
    assert [float(row[f"BLEU-4 ({end})"]) for end in ("low", "high")] == template["interval"]["bleu-4"]
    assert "--against asrg" in refusal("table 3 --against asrg")


def test_the_python_api_gives_what_the_commands_give(runs):
    options = {"preset": "smoke", "metrics": ["bleu-4"]}
    assert api.run("template", "demo", **options).scores["bleu-4"].value == runs[3]["bleu-4"]
    outputs = [f"the {plan.steps[0].aspect} was fine." for plan in api.plans("demo", preset="smoke")]
    mine = api.score(outputs, dataset="demo", name="mine", **options)["bleu-4"].value
    frame = api.table(3, dataset="demo").set_index("system")
    assert frame.loc[["template", "mine"], "bleu-4"].tolist() == [runs[3]["bleu-4"], mine]
    assert api.score(outputs, references=outputs)["rouge-l"].value == 100
    with pytest.raises(api.UserError, match="has 2 texts"):
        api.score(outputs[:2], dataset="demo", **options)
    with pytest.raises(api.UserError, match="Did you mean 'hidden_size'"):
        api.run("asrg", "demo", settings={"hiden_size": 3})


def test_a_score_with_another_signature_shares_no_column_and_no_test(runs):
    bench(RUN + "template --seed 1 --set metrics.bleu-4.order=1")
    lookup, template = bench_json("table 3 --dataset demo --metrics self-bleu-4")
    assert (set(lookup["measured"]) - set(template["measured"]), template["not_comparable"]) == (
        {"bleu-4"},
        ["bleu-4"],
    )
    assert "self-bleu-4" in template["measured"]
    assert "different signatures" in refusal("compare lookup template --metrics bleu-4")
