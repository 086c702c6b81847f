"""What all pages share: their templates' settings, and their embedded figures."""

import base64
import math
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from dynsrm.report.comparison import fit_text


@dataclass(frozen=True)
class Image:
    """A PNG file as a data: address, and its width in pixels."""

    address: str
    width: int

    @classmethod
    def read(cls, path: Path) -> "Image":
        content = path.read_bytes()
        # The format's first chunk starts with the width.
        width = int.from_bytes(content[16:20])
        return cls(f"data:image/png;base64,{base64.b64encode(content).decode()}", width)


def _number(value: Any, digits: int = 3) -> str:
    if value is None or math.isnan(value):
        return ""
    return "diverged" if math.isinf(value) else f"{value:.{digits}g}"


def _prose(text: str) -> Markup:
    """A message, with the settings that it names between backticks set as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        optimized=False,  # A template is rendered once, and optimising it takes longer.
    )
    environment.filters.update(number=_number, grouped="{:,}".format, fit=fit_text, prose=_prose)
    return environment


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)
