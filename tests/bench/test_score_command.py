import json

import pytest

from commands import bench, bench_json, refusal, values
from corpora import json_lines, write

TEXTS = ["the soup, sadly; was very cold", 'our "waiter" smiled all night']
SCORE = "score --references references.txt --metrics bleu-4 --outputs "


@pytest.fixture(autouse=True)
def references(empty_folder):
    write("references.txt", "\n".join(TEXTS) + "\n")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "\ufeff" + "\r\n".join(TEXTS)),
        ("a.txt", "\n".join(TEXTS) + "\n\n\n"),
        ("a.txt", "\n".join(TEXTS).replace(" ", "\u2028")),
        ("a.jsonl", b"\n" + json_lines({"Text": text} for text in TEXTS) + b"\n"),
        ("a.json", json.dumps([{"text": text} for text in TEXTS], indent=1)),
        ("a.csv", 'text\n"the soup, sadly; was\nvery cold"\n"our ""waiter"" smiled all night"\n'),
        (
            "a.CSV",
            '\ufeffMy run\r\n\r\nID; TEXT\r\n1;"the soup, sadly; was very cold"\r\n'
            ';\r\n2;our "waiter" smiled all night',
        ),
        ("a.tsv", "n\ttext\n" + "".join(f"1\t{text}\n" for text in TEXTS)),
    ],
)
def test_files_as_people_save_them(name, content):
    write(name, content)
    assert values(bench_json(SCORE + name))["bleu-4"] == pytest.approx(100)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "one\ntwo\nthree", "has 3 texts, but references.txt has 2"),
        ("a.txt", "one", "has 1 texts, but references.txt has 2"),
        ("a.txt", "", "holds no texts"),
        ("a.txt", "ok\npâté".encode("cp1252"), "line 2: this is not UTF-8"),
        ("a.txt", "ok\nok".encode("utf-16-le"), "not UTF-8"),
        ("a.txt", "ok\n" + "long " * 20_000, "longer than the limit"),
        ("a.jsonl", '{"text": "a"}\n{"text": ', "line 2: this is not valid JSON"),
        ("a.jsonl", '{"output": "a"}', "there is no 'text'. It has: output"),
        ("a.jsonl", "[" * 100_000, "not valid JSON"),
        ("a.csv", "text\none, two\nthree", "line 2: more cells than the header"),
        ("a.csv", 'text\n"one\ntwo', "line 2: this is not valid CSV"),
        ("a.csv", "one\ntwo", "no header line names the columns text"),
        ("a.txt.gz", "plain", "damaged"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_files_are_refused_with_the_cause(name, content, message):
    write(name, content)
    assert message in refusal(SCORE + name)


def test_an_empty_output_counts_and_is_reported():
    write("references.txt", "the soup was very cold\nour waiter smiled all night\n")
    write("a.txt", "the soup was very cold\n\n")
    result = bench_json(SCORE + "a.txt")
    assert (round(values(result)["bleu-4"], 2), result["empty"]) == (36.79, 1)
    assert "1 empty" in bench(SCORE + "a.txt")


def test_ids_match_in_any_order_and_faults_name_them():
    def score(ids):
        write("a.jsonl", json_lines({"id": key, "text": TEXTS[key % 2]} for key in ids))
        return "score --references b.csv --outputs a.jsonl"

    write("b.csv", f"id\ttext\n0\t{TEXTS[0]}\n1\t{TEXTS[1]}")
    assert values(bench_json(score([1, 0])))["bleu-4"] == pytest.approx(100)
    assert "missing: 1; extra: 7" in refusal(score([0, 7]))
    assert "repeated ids: 1" in refusal(score([0, 1, 1]))


def test_exported_plans_come_back_as_a_table_row():
    plans = [json.loads(line) for line in bench("data export demo --preset smoke").splitlines()]
    assert not any("text" in plan for plan in plans)
    write("a.jsonl", json_lines({"id": plan["id"], "text": "the food was good."} for plan in reversed(plans)))
    result = bench_json("score --outputs a.jsonl --dataset demo --preset smoke --name mine --metrics bleu-1")
    (row,) = bench_json("table 3 --dataset demo")
    assert (row["system"], row["measured"]) == ("mine", values(result))
    assert "registered system" in refusal("score --outputs a.jsonl --dataset demo --name asrg")
