"""Which source files a Python file depends on."""

import ast
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path


def _imported(path: Path) -> list[str]:
    """The dotted names that `path` imports, anywhere in it. Relative ones keep their dots."""
    try:
        statements: list[ast.AST] = [ast.parse(path.read_bytes())]
    except (SyntaxError, ValueError):
        return []  # The job that runs the file reports this.
    names = []
    for node in statements:
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (f"{node.module}." if node.module else "")
            names += [module.removesuffix("."), *(module + alias.name for alias in node.names)]
        else:
            statements += (n for n in ast.iter_child_nodes(node) if not isinstance(n, ast.expr))
    return names


@cache
def _dependencies(path: Path, modified: int, root: Path) -> list[Path]:
    """The files under `root` that importing `path` reads at first hand."""
    found: dict[str, None] = {}
    for name in _imported(path):
        dots = len(name) - len(name.lstrip("."))
        stem, parts = str(path.parents[dots - 1] if dots else root), name[dots:].split(".")
        for part in parts:
            stem = f"{stem}/{part}".rstrip("/")
            found[f"{stem}/__init__.py"] = None
        found[f"{stem}.py"] = None
    return list(filter(Path.is_file, map(Path, found)))


def import_closure(
    files: Iterable[Path], root: Path, follow: Callable[[Path], bool] = lambda path: True
) -> list[Path]:
    """`files` and all that they import from under `root`, through the files to `follow`."""
    found = list(dict.fromkeys(files))
    seen = set(found)
    for path in found:
        new = [f for f in _dependencies(path, path.stat().st_mtime_ns, root) if f not in seen]
        seen.update(new)
        found += filter(follow, new)
    return found
