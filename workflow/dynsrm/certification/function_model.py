"""A user's function from a batch of states and inputs to the next states, as a model."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from pydantic import Field

from dynsrm.compute.arrays import Array
from dynsrm.data.circle import Circles
from dynsrm.data.region import Region
from dynsrm.data.samples import Lags
from dynsrm.data.scaling import Scaling
from dynsrm.data.signals import Signals
from dynsrm.data.trajectories import Trajectories
from dynsrm.dynamics.lagged import Lagged
from dynsrm.errors import InputError
from dynsrm.families.base import ModelClass, Parameters, Problem
from dynsrm.model.model import Model
from dynsrm.solvers.solution import Solution


class Function(ModelClass):
    """It is no family: it fits nothing, and its code cannot be stored."""

    family: str = "function"
    function: Callable[..., Any] = Field(exclude=True)
    signals: Signals = Field(exclude=True)

    @property
    def takes_angles(self) -> bool:
        return True

    def fit(self, problem: Problem) -> Solution[Parameters]:
        return Solution({}, 0.0, "optimal", 0)

    def dynamics(self, parameters: Parameters, lags: Lags, states: int, inputs: int) -> Lagged:
        def predict(features: Array) -> Array:
            # A copy, which the function may change; and none of a run that has ended or overflowed.
            features = Circles.of(self.signals).wrap(np.array(features))
            sound, following = (
                np.isfinite(features).all(axis=1),
                np.full((len(features), states), np.inf),
            )
            if sound.any():
                following[sound] = self._call(
                    *np.split(features[sound], [states], 1)[: 1 + bool(inputs)]
                )
            return following

        return Lagged(predict, lags, states, inputs)

    def _call(self, states: Array, *inputs: Array) -> Array:
        usage = (
            f"It is called as f({'x, u' if inputs else 'x'}), with a "
            f"(batch, {states.shape[1]}) array x, and must return the next states in that shape."
        )
        try:
            found = _evaluate(self.function, states, *inputs)
        except Exception as error:
            raise InputError(
                f"The model raised {type(error).__name__}: {error}. {usage}"
            ) from error
        if found.shape not in (states.shape, states.shape[: 1 + (states.shape[1] > 1)]):
            raise InputError(f"The model returned the shape {found.shape}. {usage}")
        return found.reshape(states.shape)


def _evaluate(function: Any, *arguments: Array) -> Array:
    torch = sys.modules.get("torch")
    if torch and isinstance(function, torch.nn.Module):
        like = next(function.parameters(), torch.zeros(0))
        with torch.no_grad():
            return np.array(function(*map(like.new_tensor, arguments)).cpu().numpy(), float)
    return np.array(function(*arguments), float)


def function_model(function: Any, data: Trajectories, warmup: int) -> Model:
    """`data` give the signals' names and their region."""
    if not callable(function):
        raise InputError(
            "`model` must be a dynsrm model, or a function f(x, u) or f(x) that returns the next "
            f"states, not a {type(function).__name__}. Wrap it in one."
        )
    if data.signals.uneven:
        raise InputError("A function steps by one period, but these times are uneven. Resample.")
    model_class, scaling = Function(function=function, signals=data.signals), Scaling.none(data)
    model = Model(model_class, {}, scaling, data.signals, False, None, Region.of(data), warmup)
    _require_one_row_at_a_time(model, data)
    return model


def _require_one_row_at_a_time(model: Model, data: Trajectories) -> None:
    """A function that looks across its batch would see the answers, which are its later rows."""
    rows = model.lags.with_features(data)[:16]
    together = model.dynamics.predict(data, rows)
    alone = np.vstack([model.dynamics.predict(data, rows[[at]]) for at in range(len(rows))])
    if not np.allclose(together, alone, 1e-4, 1e-4 * model.region.sizes[: alone.shape[1]], True):
        raise InputError(
            "The model's prediction of a row changes with the other rows of its batch, or from "
            "call to call. It must be a fixed function of each row: for torch, call `eval()` first."
        )
