"""The libraries of the `export` extra."""

from importlib import import_module
from typing import Any

from dynsrm.errors import InputError


def library(name: str, what: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        raise InputError(
            f"{what} needs the package {name} ({error}). Run `pip install {name}`, or "
            "`pip install '.[export]'` in dynsrm's clone."
        ) from None
