"""Which source files a Python file depends on."""

import ast
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path


@cache
def _imported(path: Path, modified: int) -> list[str]:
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


def _files(name: str, importer: Path, root: Path) -> Iterator[Path]:
    dots = len(name) - len(name.lstrip("."))
    stem = (importer.parents[dots - 1] if dots else root).joinpath(*name[dots:].split("."))
    packages = (stem, *stem.parents[: name[dots:].count(".")])
    candidates = (stem.with_name(f"{stem.name}.py"), *(p / "__init__.py" for p in packages))
    return filter(Path.is_file, candidates)


def import_closure(
    files: Iterable[Path], root: Path, follow: Callable[[Path], bool] = lambda path: True
) -> list[Path]:
    """`files` and all that they import from under `root`, through the files to `follow`."""
    found = list(dict.fromkeys(files))
    for path in found:
        for name in _imported(path, path.stat().st_mtime_ns):
            found += [f for f in _files(name, path, root) if f not in found and follow(f)]
    return found
