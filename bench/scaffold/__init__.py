"""Writes a new system as a small package that can be installed and run as it stands."""

import keyword
import re
import sys
from importlib.util import find_spec
from pathlib import Path
from string import Template

from bench.errors import UserError
from bench.registry import SYSTEMS
from bench.settings import Settings


def new_system(name: str, parent: Path, settings: Settings) -> Path:
    if not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name):
        raise UserError(
            f"A system's name is lower-case letters, digits and hyphens, like my-model; not {name!r}."
        )
    module, folder = name.replace("-", "_"), parent / name
    if name in SYSTEMS.names(settings):
        raise UserError(f"There is already a system named {name}.")
    if folder.exists():
        raise UserError(f"{folder} exists. Choose another name, or move it.")
    if keyword.iskeyword(module) or module in sys.stdlib_module_names or find_spec(module):
        module += "_system"
    names = {
        "name": name,
        "module": module,
        "Class": name.title().replace("-", "").replace("_", "") + "System",
    }
    for template, path in (
        ("system.py", f"src/{module}/__init__.py"),
        ("pyproject.toml",) * 2,
        ("README.md",) * 2,
    ):
        text = Path(__file__).with_name(f"{template}.template").read_text(encoding="utf-8")
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(Template(text).substitute(names), encoding="utf-8")
    return folder
