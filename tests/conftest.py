import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

REAL_DATA = Path(os.environ["BENCH_DATA"]).resolve() if os.environ.get("BENCH_DATA") else None


@pytest.fixture(scope="session")
def real_data():
    if REAL_DATA is None:
        pytest.skip("BENCH_DATA does not name a folder of real corpora")
    return REAL_DATA


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    """Every test starts as a new user: in an empty folder, with no data, cache or results."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("BENCH_DATA", raising=False)
    monkeypatch.delenv("BENCH_RESULTS", raising=False)


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def device(request):
    return request.param


@pytest.fixture
def server(monkeypatch):
    """Answers each request with the next of `replies`: a status, a body, its claimed length, any headers."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.paths.append(self.path)
            self.server.posts.append(
                (self.headers, self.rfile.read(int(self.headers.get("Content-Length", 0))))
            )
            status, body, length, *headers = self.server.replies.pop(0)
            self.send_response(status)
            self.send_header("Content-Length", str(length))
            for header in headers:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.paths, httpd.posts = [], []
        threading.Thread(target=httpd.serve_forever, args=[0.01], daemon=True).start()
        yield httpd
        httpd.shutdown()


@pytest.fixture
def page():
    """A tab of headless Chromium. A script's error, or any request to a network, fails the test."""
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser, faults = playwright.chromium.launch(executable_path=chromium), []
        tab = browser.new_page()
        tab.on("pageerror", faults.append)
        tab.on("request", lambda request: request.url.startswith("http") and faults.append(request.url))
        yield tab
        browser.close()
    assert not faults


def pytest_runtest_setup(item):
    if item.get_closest_marker("hub") and not os.environ.get("BENCH_TEST_HUB"):
        pytest.skip("BENCH_TEST_HUB is not set, and this downloads pretrained models")
    if item.get_closest_marker("cuda"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("no CUDA device")
