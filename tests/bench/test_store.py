import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from bench.store import NotCached, Store, atomic


def test_an_interrupted_build_is_not_served_and_gets_its_folder_back(tmp_path):
    def stopped(folder):
        (folder / "half").write_text("done")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Store(tmp_path).get("fit", {"seed": 0}, stopped)
    with pytest.raises(NotCached):
        Store(tmp_path, read_only=True).get("fit", {"seed": 0}, stopped)
    seen = []
    Store(tmp_path).get("fit", {"seed": 0}, lambda folder: seen.append((folder / "half").read_text()))
    assert seen == ["done"]


def test_rivals_build_once(tmp_path):
    builds = []

    def slow(folder):
        builds.append(folder)
        time.sleep(0.1)

    with ThreadPoolExecutor(3) as pool:
        artefacts = list(pool.map(lambda _: Store(tmp_path).get("fit", {}, slow), range(3)))
    assert len(builds) == len(set(artefacts)) == 1


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "record.json"
    path.write_text("old")
    with pytest.raises(OSError, match="full"), atomic(path) as temporary:
        temporary.write_text("ne")
        raise OSError("full")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_an_edit_that_keeps_size_and_modification_time_changes_the_hash(tmp_path, monkeypatch):
    monkeypatch.setattr(
        time, "time", lambda: 1e12
    )  # so that the file counts as old and its hash is remembered
    store, path = Store(tmp_path / "cache"), tmp_path / "raw"
    path.write_text("one")
    first, status = store.file_hash(path), path.stat()
    time.sleep(0.02)
    path.write_text("two")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert store.file_hash(path) != first
