"""A model as the systems of python-control."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.families.base import Fitted
from dynsrm.model.export.extras import library
from dynsrm.model.export.names import distinct

Function = Callable[[Array, Array], Array]


def nonlinear_system(model: Fitted, step: Function, output: Function) -> Any:
    return library("control", "`model.control_system()`").NonlinearIOSystem(
        lambda _, z, u, __: step(z, u), lambda _, z, u, __: output(z, u), **_signals(model)
    )


def linear_system(model: Fitted, matrices: Sequence[Array]) -> Any:
    control = library("control", "`model.control_linearized()`")
    (a, b, c, d), signals = matrices, _signals(model)
    # python-control takes a matrix of the shape (1, 0) for one without rows.
    if (1, 0) in (b.shape, d.shape):
        b, d, signals["inputs"] = np.zeros((len(a), 1)), np.zeros((len(c), 1)), 1
    return control.StateSpace(a, b, c, d, **signals)


def _signals(model: Fitted) -> dict[str, Any]:
    """python-control reads `system.signal` and `-signal`. Its period True means an unknown one."""
    signals, n = model.signals, len(model.signals.states)
    names = distinct(re.sub(r"\.|^-", "_", name) for name in signals.states + signals.inputs)
    return {
        "outputs": names[:n],
        "inputs": names[n:],
        "states": [f"z[{index}]" for index in range(model.dynamics.size)],
        "dt": signals.period or True,
    }
