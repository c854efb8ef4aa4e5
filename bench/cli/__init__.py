"""The `bench` command."""

import atexit
import gc
import io
import os
import sys

import click

from bench.cli.checking import check, new_system, smoke
from bench.cli.data import data
from bench.cli.human import human
from bench.cli.inspecting import compare, figure, list_things, report, table
from bench.cli.running import generate, run, score
from bench.cli.sweeping import clean, sweep
from bench.errors import explain
from bench.process import restart_for_training, tune_process


class Bench(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except Exception as error:
            if (message := explain(error)) is None:
                raise
        click.echo(f"Error: {message}", err=True)
        raise click.exceptions.Exit(2)


@click.group(
    cls=Bench,
    commands=[
        run,
        sweep,
        table,
        figure,
        compare,
        report,
        human,
        score,
        generate,
        list_things,
        clean,
        data,
        smoke,
        check,
        new_system,
    ],
)
@click.version_option(package_name="aspect-bench")
def cli() -> None:
    """Train, score and compare systems for aspect-level sentiment-controlled review generation."""


def main() -> None:
    if sys.argv[1:2] in ([run.name], [smoke.name]):
        restart_for_training()
    # `python -m` puts the current folder first, where a checkout's `datasets/` would shadow Hugging Face's.
    sys.path[:] = [folder for folder in sys.path if folder not in ("", os.getcwd())]  # noqa: PTH109
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    tune_process()
    atexit.register(gc.freeze)  # the last collection would walk every record only to free it
    cli(prog_name="bench")
