import json
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from bench import Output
from bench.systems.llm import endpoint
from bench.systems.llm.prompts import parse
from commands import bench_json, invoke, refusal, values
from corpora import prepared

KEY = "sk-made-up-for-this-test"
FEW = "run --system llm --dataset demo --metrics bleu-1 --set datasets.demo.labelled=12 "


def reply(status=200, text="1. Good soup.", *headers):
    body = json.dumps({"choices": [{"message": {"content": text}}]}).encode()
    return status, body, len(body), *headers


@pytest.fixture
def run(server, monkeypatch):
    server.waits = []
    monkeypatch.setenv("BENCH_LLM_KEY", KEY)
    monkeypatch.setattr(endpoint, "time", type("Clock", (), {"sleep": server.waits.append}))
    return f"{FEW} --set batch_size=1 --set retries=3 --set url=http://127.0.0.1:{server.server_port}/v1"


def test_prompts_hold_training_examples_and_no_held_out_text(server, run):
    server.replies = [reply()] * 3
    bench_json(run)
    data = prepared("demo", "datasets.demo.labelled=12")
    train = {review.sentences for review in data.split("train")}
    for headers, body in server.posts:
        assert headers["Authorization"] == f"Bearer {KEY}"
        shown = [parse(m["content"], "review").sentences for m in json.loads(body)["messages"][1::2]]
        assert len(set(shown)) == 3
        assert set(shown) <= train
    assert server.paths == ["/v1/chat/completions"] * 3


def test_rate_limits_and_failures_are_retried_with_bounded_waits(server, run):
    server.replies = [
        reply(429, "", ("Retry-After", "9999")),
        reply(503),
        (200, b"<html>", 6),
        *[reply()] * 3,
    ]
    assert bench_json(run)["empty"] == 0
    assert server.waits == [60, 2, 4]


def test_after_the_last_retry_the_replies_so_far_are_kept(server, run):
    server.replies = [reply(), *[reply(500)] * 4]
    assert "HTTP 500" in refusal(run)
    server.replies = [reply()] * 2
    bench_json(run)
    assert len(server.paths) == 7


@pytest.mark.parametrize("status", [400, 401, 302])
def test_a_refusal_is_not_retried_and_the_key_is_never_shown_stored_or_sent_on(server, run, tmp_path, status):
    server.replies = [reply(status, f"Bad key {KEY}", ("Location", "/elsewhere")), *[reply()] * 3]
    results = [invoke(run), invoke(run)]
    assert [result.exit_code for result in results] == [2, 0]
    assert set(server.paths) == {"/v1/chat/completions"}
    assert not any(KEY in result.output for result in results)
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


@pytest.mark.parametrize("setting", [f"url=http://me:{KEY}@127.0.0.1/v1", f"key_variable={KEY}"])
def test_a_key_in_the_settings_is_refused_without_being_shown(setting):
    assert KEY not in refusal(f"{FEW} --set {setting}")


def test_a_reply_gives_its_numbered_sentences_or_else_plain_text():
    assert parse("Sure!\n1. Good.\n\n2) Bad.", "review").sentences == ("Good.", "Bad.")
    assert parse("4.5 stars. Good.\nBad.", "review") == Output("4.5 stars. Good. Bad.")


@pytest.mark.hub
def test_a_real_model_writes_the_same_here_and_behind_a_real_server():
    pytest.importorskip("uvicorn", reason="transformers[serving] is not installed")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = f"{FEW} --task sentence --metrics bleu-1,cov-a --device cpu"
    program = shutil.which("transformers", path=Path(sys.executable).parent)
    here = values(bench_json(command))
    with subprocess.Popen(
        [
            program,
            "serve",
            "--host",
            "127.0.0.1",
            "--port",
            str(port),
            "--device",
            "cpu",
            "--dtype",
            "float32",
        ]
    ) as served:
        try:
            time.sleep(5)
            there = values(bench_json(f"{command} --set batch_size=1 --set url=http://127.0.0.1:{port}/v1"))
        finally:
            served.terminate()
    assert here == there
    assert here["cov-a"] > 0.5
