"""Identify a nonlinear dynamical system, with a finite-sample certificate of the model's error."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dynsrm.errors import InputError

if TYPE_CHECKING:
    from dynsrm.api import certify, identify
    from dynsrm.model.model import Model, load
    from dynsrm.report.result import Result

__version__ = "0.1.0"
__all__ = ["InputError", "Model", "Result", "certify", "identify", "load"]

# Imported on first use: every job imports this package, and start-up outweighs most solvers.
_HOMES = {
    "Model": "model.model",
    "Result": "report.result",
    "certify": "api",
    "identify": "api",
    "load": "model.model",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dynsrm' has no attribute {name!r}")
    return getattr(import_module(f"dynsrm.{_HOMES[name]}"), name)
