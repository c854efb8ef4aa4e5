"""Options that several commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from bench.examples import TASKS
from bench.registry import check_settings
from bench.settings import Settings, name_list, parse_overrides
from bench.workspace import Workspace

Command = Callable[..., None]

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)


def names(_context: object, _option: object, given: str) -> list[str]:
    return name_list(given)


system = click.option(
    "--system", required=True, help="A name from `bench list systems`, or path/to/file.py:Class."
)
dataset = click.option("--dataset", required=True, help="A name from `bench list datasets`.")
seed = click.option("--seed", type=int, default=0, show_default=True)
task = click.option("--task", type=click.Choice(TASKS), help="For a dataset that serves both.")
split = click.option(
    "--split",
    type=click.Choice(["validation", "test"]),
    default="test",
    help="Tune on validation; tables show only test.  [default: test]",
)
metrics = click.option(
    "--metrics",
    default="",
    callback=names,
    help="Names with commas between.  [default: all for the task]",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")

_WORKSPACE_OPTIONS = (
    click.option("--preset", help="smoke, small or full.  [default: small]"),
    click.option("--protocol", help="fair or paper.  [default: fair]"),
    click.option("--device", default="auto", show_default=True, help="auto, cpu, cuda or cuda:N."),
    click.option(
        "--precision", type=click.Choice(["fp32", "bf16"]), help="[default: bf16 where the chip has it]"
    ),
    click.option("--config", type=FILE, help="Your settings.  [default: ./bench.toml]"),
    click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Change one setting."),
)


def with_workspace(command: Command) -> Command:
    """Add the options that make a `Workspace`, and pass the command that in their place."""

    @wraps(command)
    def opened(**given: Any) -> None:
        overrides = parse_overrides(given.pop("assignments"), given.get("system"))
        settings = Settings.load(
            given.pop("config"),
            preset=given.pop("preset"),
            protocol=given.pop("protocol"),
            overrides=overrides,
        )
        check_settings(settings)
        workspace = Workspace.open(settings, given.pop("device"), given.pop("precision"))
        command(workspace=workspace.on(given.get("dataset") or ""), **given)

    decorated: Command = opened
    for option in reversed(_WORKSPACE_OPTIONS):
        decorated = option(decorated)
    return decorated
