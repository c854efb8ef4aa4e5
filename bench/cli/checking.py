"""The commands that make and test systems."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import click

from bench.cli import options
from bench.contract import check_contract
from bench.scaffold import new_system as write_package
from bench.settings import Settings
from bench.smoke import Check
from bench.smoke import smoke as run_smoke
from bench.workspace import Workspace


@click.command()
@click.option("--system", "systems", multiple=True, help="Only this one.  [default: all]")
@options.with_workspace
def smoke(workspace: Workspace, systems: tuple[str, ...]) -> None:
    """Run every system on the synthetic demo data, offline, and fail if a score leaves its band."""
    _report(run_smoke(workspace, systems))


@click.command()
@click.argument("system")
@options.with_workspace
def check(workspace: Workspace, system: str) -> None:
    """Test a system against the contract, on the synthetic demo data and, unless named, the smoke preset."""
    preset = click.get_current_context().params["preset"] or "smoke"
    _report(check_contract(system, replace(workspace, settings=replace(workspace.settings, preset=preset))))


@click.command("new-system")
@click.argument("name")
def new_system(name: str) -> None:
    """Write a small package with a working system, to start your own from."""
    folder = write_package(name, Path(), Settings.load())
    click.echo(f"Wrote {folder}/. Next:\n  pip install -e ./{folder}\n  bench check {name}")


def _report(checks: Iterable[Check]) -> None:
    failures = 0
    for found in checks:
        click.echo(f"{'ok  ' if found.passed else 'FAIL'}  {found.system:<16} {found.task:<9} {found.found}")
        failures += not found.passed
    click.echo(f"{failures} failed, on synthetic data" if failures else "All passed, on synthetic data")
    if failures:
        raise SystemExit(1)
