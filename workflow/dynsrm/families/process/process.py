"""Process models: each input reaches each output through a gain, a few lags and a dead time."""

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from dynsrm.compute.arrays import Array
from dynsrm.compute.programs import load_interpreter, prefer_compiled
from dynsrm.data.samples import Lags, Samples
from dynsrm.data.scaling import Scaling
from dynsrm.data.segments import Segments, cut_segments, evenly, predictable_pieces
from dynsrm.data.trajectories import Trajectories
from dynsrm.dynamics.linear_filter import LinearFilter
from dynsrm.errors import FitError
from dynsrm.families.base import Cost, Fitted, ModelClass, Parameters, Problem
from dynsrm.families.linear_state_space.noise import tune_noise
from dynsrm.families.process.lag_fit import Chains, Response, residues, run_lags
from dynsrm.families.process.structure import MOST_LAGS, fit_chains, shared_delays
from dynsrm.families.situation import Proposals, Situation
from dynsrm.settings import Count
from dynsrm.solvers.solution import Solution

MOST_CHAINS, MOST_RUNS = 100, 100
# Where a delay for each of more chains is sought, some are found by chance.
FEW_CHAINS = 4
# The rows of all runs, times their inputs.
MOST_VALUES = 30_000


class Process(ModelClass):
    """y = offset + Σ gain·exp(−delay·s) / Π(1 + constant·s)·u, fitted on whole runs."""

    family: Literal["process"] = "process"
    lags: Annotated[Count, Field(le=MOST_LAGS)] | None = None
    """Lags in series between an input and an output. Default: found from the data."""
    from_rest: bool = False
    """Each training trajectory begins at rest, after all inputs have long been 0."""
    dead_time: bool = True
    """Estimate each input's dead time. Default: true."""

    @classmethod
    def defaults(cls, situation: Situation) -> Proposals:
        sizes = situation.sizes
        if situation.can_validate and situation.long and 0 < sizes.states * sizes.inputs <= 20:
            few = sizes.states * sizes.inputs <= FEW_CHAINS
            entry = {"dead_time": True} if few else {}
            yield entry
            if few and situation.effort != "quick":
                yield entry | {"from_rest": True}

    @property
    def is_linear(self) -> bool:
        return True

    def cost(self, samples: int, features: int, states: int) -> Cost:
        return Cost(2e9 * states, 1e6 * features)

    def import_solver(self, samples: Samples) -> None:
        import scipy.optimize  # noqa: F401

        run_lags(np.zeros((1, 1)), np.arange(2), np.zeros((1, 1)), np.zeros(1))
        load_interpreter()

    def _responses(self, data: Trajectories, scaling: Scaling, feedthrough: bool) -> list[Response]:
        """Of `data`, which `scaling` has standardised."""
        n, m = data.states.shape[1], data.inputs.shape[1]
        if not 0 < n * m <= MOST_CHAINS:
            raise FitError(f"it takes from 1 to {MOST_CHAINS} pairs of an input and a state.")
        rows = min(MOST_VALUES // m, MOST_RUNS * data.typical_length)
        if self.from_rest:
            firsts, lengths = predictable_pieces(data, feedthrough)
            opening = np.unique(data.owner[firsts], return_index=True)[1]
            opening = evenly(opening, max(rows // data.typical_length, 3))
            lengths = np.minimum(
                lengths[opening], max(rows // len(opening), data.typical_length // 8)
            )
            segments = Segments.of(data.states, data.inputs, firsts[opening], lengths)
        else:
            segments = cut_segments(data, feedthrough, max(rows // 2, 2), rows)
        rest = scaling[n:].standardise(np.zeros(m)) if self.from_rest else None
        return [Response(segments, output, rest, feedthrough) for output in range(n)]

    def delays(self, data: Trajectories, feedthrough: bool) -> tuple[int, ...]:
        """Those that suit these few lags best. They also stand in for any further lags."""
        if not self.dead_time:
            return ()
        if data.states.shape[1] * data.inputs.shape[1] > FEW_CHAINS:
            return super().delays(data, feedthrough)
        scaling = Scaling.of(data)
        responses = self._responses(scaling.apply(data), scaling, feedthrough)
        first = np.array(super().delays(data, feedthrough) or [0] * data.inputs.shape[1], float)
        if not self.from_rest:
            # Inputs from before the record caused the first rows.
            responses = [replace(each, skipped=int(first.max())) for each in responses]
        found = shared_delays(responses, self.lags, first)
        return found if any(found) else ()

    @prefer_compiled()
    def fit(self, problem: Problem) -> Solution[Parameters]:
        data = problem.samples.data
        responses = self._responses(data, problem.scaling, problem.samples.lags.feedthrough)
        fits = [fit_chains(each, self.lags, np.zeros(data.inputs.shape[1])) for each in responses]
        states, residuals = zip(*map(Response.states, responses, fits), strict=True)
        errors = np.column_stack(residuals)
        arrays = tune_noise(
            _system(fits), errors, np.hstack(states), responses[0].segments, problem.warmup
        )[0]
        constants = [
            np.pad(f.constants, ((0, 0), (0, MOST_LAGS - f.constants.shape[1]))) for f in fits
        ]
        arrays |= {"constants": np.array(constants), "linear": np.array([f.linear for f in fits])}
        return Solution(arrays, float(np.mean(errors**2)), "converged", 0)

    def dynamics(
        self, parameters: Parameters, lags: Lags, states: int, inputs: int
    ) -> LinearFilter:
        return LinearFilter(parameters["system"], parameters["prior"], parameters["noise"])

    def written_out(self, fitted: Fitted) -> list[str]:
        """Transfer functions in s. Times are in the data's unit, or else in rows."""
        signals, n, period = fitted.signals, len(fitted.signals.states), fitted.signals.period or 1
        outputs, inputs, m = fitted.scaling[:n], fitted.scaling[n:], len(signals.inputs)
        linear = fitted.arrays["linear"] * outputs.spread[:, None]
        gains, direct = linear[:, :m] / inputs.spread, linear[:, m:-1] / inputs.spread
        offsets = outputs.centre + linear[:, -1] - (gains + direct) @ inputs.centre
        lines = []
        for o, name in enumerate(signals.states):
            line = f"{name} = {offsets[o]:.5g}"
            for j, (source, delay) in enumerate(fitted.dead_times.items()):
                late = f" * exp(-{delay * period:.4g}*s)" if delay else ""
                constants = period * fitted.arrays["constants"][o, j]
                lags = "".join(f" / (1 + {constant:.4g}*s)" for constant in constants if constant)
                line += f" + {gains[o, j]:.4g}{late}{lags} * {source}"
                line += f" + {direct[o, j]:.4g}{late} * {source}" if direct[o, j] else ""
            lines.append(line.replace("+ -", "- "))
        return lines


def _system(fits: list[Chains]) -> Array:
    """The matrix of (x⁺, y) in (x, u, 1). A state is one mode's share of its output."""
    m, sizes = len(fits[0].constants), [fit.constants.size for fit in fits]
    poles = np.concatenate([np.exp(-1 / fit.constants).ravel() for fit in fits])
    shares = [
        (residues(f.constants) * f.linear[:m, None])[..., None] * np.eye(m, m + 1)[:, None]
        for f in fits
    ]
    drive = np.vstack([share.reshape(-1, m + 1) for share in shares]) * (1 - poles[:, None])
    readout = np.eye(len(fits)).repeat(sizes, axis=1)
    return np.block([[np.diag(poles), drive], [readout, np.array([f.linear[m:] for f in fits])]])
