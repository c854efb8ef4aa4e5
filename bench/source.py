"""A hash of a plugin's code, so that an edited plugin is never served a stale result."""

import ast
import sys
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import Path

from bench.hashing import digest

_BUILT_IN = ("systems", "metrics", "datasets")


def source_hash(plugin: type) -> str:
    """Covers the class's module and all that it imports from its own package or folder.

    Comments, docstrings and layout do not count. Nor does the core, which has stage versions.
    """
    modules = {base.__module__: sys.modules.get(base.__module__) for base in plugin.__mro__}
    waiting = [
        (name, Path(file))
        for name, module in modules.items()
        if (file := getattr(module, "__file__", None)) and not _is_core_or_standard(name)
    ]
    code: dict[Path, str] = {}
    while waiting:
        name, path = waiting.pop()
        if path not in code:
            code[path], imported = _parse(name, path, path.read_bytes())
            waiting += [found for other in imported if (found := _locate(other, name, path))]
    return digest(sorted(code.values()))


def _is_core_or_standard(name: str) -> bool:
    top, _, rest = name.partition(".")
    return top in sys.stdlib_module_names or (top == "bench" and rest.partition(".")[0] not in _BUILT_IN)


@cache
def _parse(name: str, path: Path, source: bytes) -> tuple[str, list[str]]:
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [statement for statement in body if not _is_docstring(statement)]
    package = name.split(".") if path.name == "__init__.py" else name.split(".")[:-1]
    return ast.unparse(tree), list(_imports(tree, package))


def _is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _imports(tree: ast.AST, package: list[str]) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = package[: len(package) - node.level + 1] if node.level else []
            module = ".".join([*start, *filter(None, [node.module])])
            yield module
            yield from (f"{module}.{alias.name}" for alias in node.names)


def _locate(name: str, importer: str, importer_path: Path) -> tuple[str, Path] | None:
    """The file of an imported module, if it is the plugin's own. It is found without being run."""
    if _is_core_or_standard(name):
        return None
    parts = name.split(".")
    if parts[0] == "bench":
        stem = Path(import_module(f"bench.{parts[1]}").__path__[0], *parts[2:])
    else:
        root = importer_path.parents[importer.count(".") + (importer_path.name == "__init__.py")]
        if root.name in ("site-packages", "dist-packages") and parts[0] != importer.partition(".")[0]:
            return None
        stem = root.joinpath(*parts)
    files = (stem / "__init__.py", stem.with_name(f"{stem.name}.py"))
    return next(((name, file) for file in files if file.is_file()), None)
