"""What each setting means, from the docstring under its key: for `help` and for the manual."""

import ast
import inspect
import re
import textwrap
from functools import cache
from itertools import pairwise
from typing import Any

from pydantic import BaseModel


@cache
def meanings(kind: type[BaseModel]) -> dict[str, str]:
    """Each key's docstring, in `kind` or in the nearest class that it inherits from."""
    found = {}
    for owner in reversed([o for o in kind.__mro__ if o.__module__.startswith("dynsrm")]):
        [definition] = ast.parse(inspect.getsource(owner)).body
        for field, below in pairwise(getattr(definition, "body", ())):
            if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr):
                found[ast.unparse(field.target)] = " ".join(ast.literal_eval(below.value).split())
    return found


def keyword_help(kind: type[BaseModel]) -> str:
    """A paragraph for each key, with its default."""

    def paragraph(key: str, default: Any) -> str:
        text = re.sub(r"\[(.*?)\]\((\w+\.md).*?\)", r"\1 (docs/\2)", meanings(kind)[key])
        shown = getattr(default, "name", default)
        return f"{key}={shown!r}\n" + textwrap.indent(textwrap.fill(text, 80), "    ")

    return "\n".join(paragraph(key, field.default) for key, field in kind.model_fields.items())
