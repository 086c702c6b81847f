"""A linear model with hidden states, behind a curve and hysteresis on each input."""

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from dynsrm.compute.arrays import Array
from dynsrm.compute.programs import prefer_compiled
from dynsrm.data.samples import Lags
from dynsrm.data.segments import Segments
from dynsrm.dynamics.protocol import Dynamics
from dynsrm.dynamics.shaped import InputShapes, Shaped
from dynsrm.errors import FitError
from dynsrm.families.base import Parameters, Problem
from dynsrm.families.linear_state_space.linear_state_space import OrderedClass
from dynsrm.families.linear_state_space.order_search import SEARCH_STEPS, rising_orders
from dynsrm.families.linear_state_space.refinement import Fit
from dynsrm.families.situation import Proposals, Situation
from dynsrm.settings import Index
from dynsrm.solvers.solution import Solution

# The followers' play, in standard deviations of their input.
PLAY = (0.1, 0.25, 0.5, 1.0, 2.0)
# Hysteresis, or another order, must lower the expected squared error to this share.
GAIN = 0.9
# The shapes are found at no higher order, where spare modes stall the fit. The order rises later.
SHAPING_ORDER = 32
# The level is a mean over this many of the times that the inputs take to change.
LEVEL_SWINGS = 100


class Hammerstein(OrderedClass):
    """Each input is bent by a curve of its own, may lag behind as with backlash or hysteresis, and
    then drives a `linear_state_space` model. Beyond the data the curves go on as straight lines."""

    family: Literal["hammerstein"] = "hammerstein"
    knots: Annotated[Index, Field(ge=2, le=50)] = 8
    """Places where each input's curve may bend."""
    hysteresis: bool | None = None
    """Whether an input's effect depends on where it last turned. Default: found from the data."""
    scheduled: bool | None = None
    """Whether the poles and gains move with the inputs' recent size, as in joints and piezo drives.
    Default: found from the data."""

    unlabelled = ("highest_order", "knots")

    @classmethod
    def defaults(cls, situation: Situation) -> Proposals:
        sizes = situation.sizes
        if cls.suits(situation) and 0 < 40 * sizes.inputs <= sizes.transitions:
            yield cls.effort(situation, (26, 32, 72))

    @prefer_compiled()
    def fit(self, problem: Problem) -> Solution[Parameters]:
        search, (lowest, highest) = self._search(problem)
        data = search.runs.data
        if not data.inputs.size:
            raise FitError("it needs inputs. Use `linear_state_space`.")
        linear = search.best(lowest, self.order or min(highest, SHAPING_ORDER), problem.warmup)
        curves = self._curves(data.inputs)
        fit = linear.behind(curves, 0 * curves.knots).refined(SEARCH_STEPS).value
        extensions = [
            (self.scheduled, "level", _level(fit.segments, curves)),
            (self.hysteresis, "play", np.outer(np.nanstd(data.inputs, axis=0), PLAY)),
        ]
        for wanted, name, value in extensions:
            if wanted is not False and value.size:
                shapes, weights = _shaping(fit)
                shapes = replace(shapes, **{name: value})
                at = np.full(shapes.each - weights.shape[1], self.knots)
                fit = _better(
                    None if wanted else fit, fit.behind(shapes, np.insert(weights, at, 0, axis=1))
                )
        # What the shapes explain was noise to the linear search, and may have hidden states.
        if fit.error < GAIN**4 * linear.error and not (
            problem.draft and linear.sections.order > 12
        ):
            for order in list(rising_orders(linear.sections.order, highest))[1:]:
                start = search.refined(search.first_fit(order))
                fit = _better(fit.on(start.segments), start.behind(*_shaping(fit)))
                if fit.sections.order < order:
                    break
        return self._finished(search, fit, problem)

    def _curves(self, inputs: Array) -> InputShapes:
        low, high = np.nanquantile(inputs, [0.01, 0.99], axis=0)
        knots = np.linspace(low, high, 2 * self.knots + 1, axis=1)[:, 1::2]
        widths = np.maximum((high - low) / self.knots, 0.1 * np.nanstd(inputs, axis=0))
        return InputShapes(knots, np.where(widths > 0, widths, 1), knots[:, :0], np.empty(0))

    def dynamics(self, parameters: Parameters, lags: Lags, states: int, inputs: int) -> Dynamics:
        shapes = InputShapes(
            parameters["knots"], parameters["widths"], parameters["play"].T, parameters["level"]
        )
        return Shaped(
            super().dynamics(parameters, lags, states, inputs), shapes, parameters["weights"]
        )


def _shaping(fit: Fit) -> tuple[InputShapes, Array]:
    assert fit.sections.shapes
    return fit.sections.shapes, fit.sections.weights


def _level(segments: Segments, shapes: InputShapes) -> Array:
    """Its rows, and the range of the inputs' root mean square. Empty if that hardly varies."""
    inputs, unit = segments.inputs, 1e6
    rows = LEVEL_SWINGS * np.sqrt(np.var(inputs) / (np.mean(np.diff(inputs, axis=0) ** 2) + 1e-12))
    levels = replace(shapes, level=np.array([max(rows, 2), 0, unit])).run(inputs, segments.lengths)[
        1
    ]
    low, high = unit * np.quantile(levels[:, -1], [0.02, 0.98])
    steady = high <= 1.5 * low or rows > segments.lengths.max() / 2
    return np.empty(0) if steady else np.array([max(rows, 2), low, high])


def _better(best: Fit | None, start: Fit) -> Fit:
    """The `start` once refined, if it is clearly better."""
    fit = start.refined(SEARCH_STEPS).value
    if best is None:
        return fit
    # The optimism costs as much as a step, and seldom shrinks.
    if fit.error < GAIN * best.error and fit.error + fit.optimism < GAIN * (
        best.error + best.optimism
    ):
        return fit
    return best
