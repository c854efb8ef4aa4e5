"""Calls the command as a user does."""

import json
import os
import shlex

from click.testing import CliRunner

from bench.cli import cli


def invoke(command):
    return CliRunner().invoke(cli, shlex.split(command), catch_exceptions=False)


def in_child(command, environment):
    os.environ.update(environment)
    bench(command)


def bench(command):
    result = invoke(command)
    assert result.exit_code == 0, result.output
    return result.stdout


def bench_json(command):
    return json.loads(bench(command + (" --format json" if command.startswith("table") else " --json")))


def refusal(command):
    """The message of a fault that the user can mend."""
    result = invoke(command)
    assert (result.exit_code, result.stdout) == (2, ""), result.output
    return result.stderr


def values(result):
    return {name: score["value"] for name, score in result["scores"].items()}
