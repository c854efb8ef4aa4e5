"""Process-wide settings belong to the command."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from bench.process import STARTING_ENVIRONMENT
from bench.settings import Settings
from bench.workspace import Workspace
from corpora import write

PLUGIN = """
import os
from pathlib import Path
from bench import System

class Mine(System):
    def generate(self, plans):
        Path(f"started-{os.getpid()}").write_bytes(Path("/proc/self/environ").read_bytes())
        return ["good food."] * len(plans)
"""
RUN = "run --system mine.py:Mine --dataset demo --preset smoke --metrics bleu-1"


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="the C library is not glibc")
@pytest.mark.parametrize("own", [{}, {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=3"}])
def test_a_run_keeps_its_process_and_starts_with_our_allocator_settings_or_the_users(monkeypatch, own):
    write("mine.py", PLUGIN)
    monkeypatch.delenv("GLIBC_TUNABLES", raising=False)
    process = subprocess.Popen([sys.executable, "-m", "bench", *RUN.split()], env=os.environ | own)
    assert process.wait() == 0
    first_setting = (own or STARTING_ENVIRONMENT)["GLIBC_TUNABLES"].partition(":")[0]
    assert first_setting.encode() in Path(f"started-{process.pid}").read_bytes()


def test_importing_the_command_changes_nothing():
    state = "(dict(os.environ), gc.get_threshold())"
    code = f"import gc, os; before = {state}; import bench.cli; assert before == {state}"
    assert subprocess.run([sys.executable, "-P", "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("has_bf16", "preset", "asked", "expected"),
    [
        (True, "small", None, "bf16"),
        (False, "small", None, "fp32"),
        (True, "smoke", None, "fp32"),
        (True, "smoke", "bf16", "bf16"),
    ],
)
def test_a_cpu_trains_in_bf16_only_where_it_gains(monkeypatch, has_bf16, preset, asked, expected):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: has_bf16)
    assert Workspace.open(Settings.load(preset=preset), "cpu", asked).hardware.precision == expected
