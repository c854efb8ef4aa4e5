"""Runs docs/quickstart.md as it is written, from a wheel, in an empty folder."""

import os
import re
import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_a_new_user_gets_from_a_scaffold_to_a_compiled_table(tmp_path):
    source, home, folder = tmp_path / "source", tmp_path / "venv", tmp_path / "empty"
    shutil.copytree(
        ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "data", "results", "*.egg-info")
    )
    venv.create(home, symlinks=True)
    # The libraries are borrowed, to save a download. The checkout's own bench is not among them.
    (next(home.glob("lib/*/site-packages")) / "libraries.pth").write_text(site.getsitepackages()[0])
    (home / "bin/pip").write_text(
        f'#!/bin/sh\nexec {home}/bin/python -m pip "$@" --no-build-isolation --no-index\n'
    )
    (home / "bin/pip").chmod(0o755)
    folder.mkdir()
    environment = os.environ | {"PATH": f"{home}/bin:{os.environ['PATH']}"}

    def run(*command):
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run(
        sys.executable,
        "-m",
        "pip",
        "wheel",
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
        "-w",
        home,
        source,
    )
    shutil.rmtree(source)
    run("pip", "install", "--no-deps", "--ignore-installed", *home.glob("*.whl"))
    assert str(home) in run("python", "-c", "import bench; print(bench.__file__)")
    (folder / "polite.py").write_text(blocks("extending.md", "python")[0])
    printed = run("sh", "-e", "-c", "".join(blocks("quickstart.md", "sh") + blocks("extending.md", "sh")))
    assert all(part in printed for part in ("All passed", "95% interval", "mine †", "polite.py:Polite"))
    assert (folder / "paper.pdf").stat().st_size > 5000
    assert "made elsewhere" in run("python", "-c", blocks("quickstart.md", "python")[0])
