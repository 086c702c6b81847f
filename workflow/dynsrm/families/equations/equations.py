"""The settings of the family, and its fitted models."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from dynsrm.compute.programs import load_interpreter, prefer_compiled
from dynsrm.data.samples import Lags, Samples
from dynsrm.data.signals import Signals
from dynsrm.data.sizes import Sizes
from dynsrm.data.trajectories import Trajectories
from dynsrm.errors import FitError
from dynsrm.families.base import Cost, Fitted, ModelClass, Parameters, Problem
from dynsrm.families.equations.binding import Binding, identifiers
from dynsrm.families.equations.constants import Constants, as_bounds
from dynsrm.families.equations.fitting import Fitting
from dynsrm.families.equations.parser import Line
from dynsrm.families.equations.stored import Notes
from dynsrm.families.equations.system import Accuracy, System
from dynsrm.families.equations.text import check_declarations, deepest_lag, read_lines
from dynsrm.families.equations.tracker import Belief, Tracker
from dynsrm.families.situation import FEW_TRANSITIONS, Proposals, Situation
from dynsrm.families.symbolic.estimates import Estimates
from dynsrm.families.symbolic.expressions import Expression, names, substitute, total
from dynsrm.families.symbolic.formulas import Formula, at_lag, split_lag
from dynsrm.settings import Count, Real
from dynsrm.solvers.solution import Solution

# A run outside the training data may need many more steps in a row than the fit did.
MOST_STEPS = 5000


def _listed(given: Any) -> Any:
    return (
        [line for line in given.splitlines() if line.strip()] if isinstance(given, str) else given
    )


Texts = Annotated[tuple[str, ...], BeforeValidator(_listed), Field(max_length=200)]
Values = Annotated[
    tuple[tuple[str, Real], ...],
    BeforeValidator(lambda given: list(given.items()) if isinstance(given, Mapping) else given),
]


class Equations(ModelClass):
    """[Your own equations](equations.md) with unknown constants, or a search for them."""

    family: Literal["equations"] = "equations"
    equations: Texts = ()
    """The lines of one system. Default: `dx/dt = ...` for each state, which searches."""
    parameters: Constants = ()
    """A list of names; or for each name its first guess, or `{start, min, max}`."""
    per_trajectory: Texts = ()
    """The parameters that differ between trajectories."""
    initial: Values = ()
    """`{name: value}` for each hidden state that starts every trajectory at a known value."""
    attempts: Annotated[Count, Field(le=1000)] = 10
    """The most first guesses: yours, and then others within a factor of 20."""
    search_fits: Annotated[Count, Field(le=100_000)] = 150
    """About the most sets of terms that the search fits. A large fit counts as several."""
    scale: Literal[False] = False

    whole_lists: ClassVar[tuple[str, ...]] = (
        "equations",
        "parameters",
        "per_trajectory",
        "initial",
    )
    unlabelled: ClassVar[tuple[str, ...]] = ("attempts", "search_fits")

    @model_validator(mode="after")
    def _check_lines(self) -> Self:
        lines, listed = read_lines(self.equations), [name for name, _ in self.parameters]
        check_declarations(lines, listed, self.per_trajectory, dict(self.initial))
        # A map needs as many rows to start from as it reaches back.
        object.__setattr__(self, "history", max(self.history, deepest_lag(lines)))
        return self

    @classmethod
    def defaults(cls, situation: Situation) -> Proposals:
        if situation.can_search:
            yield {"scale": False, "search_fits": situation.by_effort(50, 150, 600)}

    @property
    def continuous(self) -> bool:
        return True

    def holds_nothing_out(self, sizes: Sizes) -> bool:
        searches = not self.equations or any(line.open for line in read_lines(self.equations))
        return searches and sizes.transitions <= FEW_TRANSITIONS

    def description(self, parameters: Parameters) -> float:
        return Notes.of(parameters).description

    @property
    def own_settings(self) -> dict[str, Any]:
        """The lines are too long for a label, so a digest tells one system from another."""
        settings = super().own_settings
        system = repr([settings.pop(key) for key in self.whole_lists])
        digest = hashlib.sha256(system.encode()).hexdigest()[:6]
        return ({"system": digest} if self.equations else {}) | settings

    def cost(self, samples: int, features: int, states: int) -> Cost:
        return Cost(3e10 + 1e7 * min(samples, 20_000), 5e7)

    def import_solver(self, samples: Samples) -> None:
        load_interpreter()

    def _binding(self, measured: Sequence[str], inputs: Sequence[str]) -> Binding:
        lines = read_lines(self.equations or tuple(f"d{name}/dt = ..." for name in measured))
        return Binding(lines, [name for name, _ in self.parameters], measured, inputs)

    def check(self, signals: Signals, feedthrough: bool) -> None:
        self._binding(*identifiers(signals)).system(feedthrough)

    @prefer_compiled()
    def fit(self, problem: Problem) -> Solution[Parameters]:
        data, feedthrough = problem.samples.data, problem.samples.lags.feedthrough
        binding = self._binding(*identifiers(data.signals))
        system = binding.system(feedthrough)
        if system.is_map and data.signals.uneven:
            raise FitError("a map steps by one period, and the times are uneven. Write `dx/dt`.")
        _require_periodic(system, data)
        lefts = {line.name: _formula(line, 0.0).left for line in binding.lines}
        given = (*as_bounds(self.parameters), dict(self.initial), self.per_trajectory, lefts)
        is_draft = problem.draft and data.transitions > FEW_TRANSITIONS
        may_give_up = is_draft or (problem.draft and bool(data.signals.inputs))
        fitting = Fitting(data, feedthrough, system, *given, may_give_up)
        return fitting.solve(self.attempts, self.search_fits // (1 + is_draft), problem.rng)

    def timed_dynamics(
        self, parameters: Parameters, lags: Lags, states: int, inputs: int
    ) -> Tracker:
        notes = Notes.of(parameters)
        system = self._binding(notes.measured, notes.inputs).system()
        (found, constants), changes = notes.completions[0], list(system.changes)
        for name, state in system.open.items():
            changes[state] = total(changes[state], found[name])
        accuracy = Accuracy(parameters["sizes"], notes.tolerance, notes.stiff, MOST_STEPS)
        system = replace(system, changes=tuple(changes), accuracy=accuracy)
        system = system.with_states([name for name in system.parameters if name not in constants])
        belief = Belief(**{field.name: parameters[field.name] for field in fields(Belief)})
        system = system.at([constants[name] for name in system.parameters])
        return Tracker(system, belief, notes.period, deepest_lag(read_lines(self.equations)))

    def reads_time(self, parameters: Parameters) -> bool:
        notes = Notes.of(parameters)
        return bool(self.initial) or self._binding(notes.measured, notes.inputs).system().reads_time

    def _completed(self, fitted: Fitted) -> list[list[Formula]]:
        notes = Notes.of(fitted.arrays)
        lines, late = self._binding(notes.measured, notes.inputs).lines, fitted.dead_times.values()
        delays = {name: rows for name, rows in zip(notes.inputs, late, strict=True) if rows}

        def written(line: Line, found: Expression, values: Mapping[str, float]) -> Formula:
            right = total(substitute(line.right, values), found)
            rows = {name: split_lag(name) for name in names(right)}
            earlier = {
                name: at_lag(stem, (lag or 0) + delays[stem])
                for name, (stem, lag) in rows.items()
                if stem in delays
            }
            return _formula(line, substitute(right, earlier))

        return [
            [written(line, found.get(line.name, 0.0), values) for line in lines]
            for found, values in notes.completions
        ]

    def formulas(self, fitted: Fitted) -> list[Formula]:
        return self._completed(fitted)[0]

    def rivals(self, fitted: Fitted) -> list[list[Formula]]:
        return self._completed(fitted)[1:]

    def estimates(self, fitted: Fitted) -> Estimates:
        arrays = [fitted.arrays[key] for key in ("values", "errors", "freedom", "bounds")]
        return Estimates(Notes.of(fitted.arrays).labels, *arrays)

    def cautions(self, fitted: Fitted) -> list[str]:
        labels, groups = np.array(Notes.of(fitted.arrays).labels), fitted.arrays["groups"]
        return [
            _undecided(labels[groups == group].tolist()) for group in np.unique(groups) if group
        ]


def _require_periodic(system: System, data: Trajectories) -> None:
    """A run keeps an angle in its range, while the fit follows it through its turns."""
    for signal, state in system.direct.items():
        name, values = data.signals.states[signal], data.states[:, signal]
        low, high = data.signals.angles.get(name, (-np.inf, np.inf))
        recentred = system.outputs[signal] == system.states[state]
        wraps = ((values < low) | (values > high)).any()
        if recentred and wraps and not system.is_periodic(state, high - low):
            raise FitError(
                f'"{name}" wraps, and the equations change when it goes round a whole turn. Let it '
                "enter by `sin` or `cos` of radians, and in a map add the change to its last "
                "value. Or unwrap it, and leave it out of `angles`."
            )


def _formula(line: Line, right: Expression) -> Formula:
    name = at_lag(line.name, 0) if line.kind == "map" else line.name
    return Formula(name, right, "t" * (line.kind == "rate"))


def _undecided(labels: Sequence[str]) -> str:
    *others, last = (f"`{name}`" for name in labels)
    if not others:
        return f"The data do not decide {last}: other values of it predict them just as well."
    return (
        f"The data cannot tell {', '.join(others)} and {last} apart: a change in one can be made "
        "up for by the others. Replace one by a known number, or measure another signal."
    )
