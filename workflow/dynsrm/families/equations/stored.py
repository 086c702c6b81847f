"""What a fit leaves in a model's arrays, beside the class's own lines."""

import json
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator

from dynsrm.compute.arrays import Array
from dynsrm.families.base import Parameters
from dynsrm.families.equations.candidates import Candidates, Term
from dynsrm.families.equations.process_noise import Linearised
from dynsrm.families.equations.records import initial_values
from dynsrm.families.equations.terms import INNER
from dynsrm.families.symbolic.expressions import Expression, combination
from dynsrm.families.symbolic.formulas import as_text
from dynsrm.settings import Record, parse
from dynsrm.solvers.uncertainty import uncertainty

# The filter's process noise in a row is at least this share of a reading's, so that it forgets.
FORGETTING = 0.01


def _as_tuples(given: Any) -> Any:
    return tuple(map(_as_tuples, given)) if isinstance(given, list) else given


# For each line with `...`, what takes its place.
Completion = dict[str, Annotated[Any, AfterValidator(_as_tuples)]]


class Notes(Record):
    """All that is not a number. A model's arrays hold it as the bytes of its JSON."""

    measured: tuple[str, ...]
    inputs: tuple[str, ...]
    period: float
    tolerance: float
    stiff: bool
    # The search's best completion, and then its rivals, each with the user's constants.
    completions: list[tuple[Completion, dict[str, float]]]
    # The name of each entry of the array `values`.
    labels: list[str]
    # In nats for each reading: what it takes to describe the terms that the search chose.
    description: float

    def as_array(self) -> Array:
        return np.frombuffer(self.model_dump_json().encode(), np.uint8).astype(float)

    @classmethod
    def of(cls, arrays: Parameters) -> "Notes":
        return parse(cls, json.loads(arrays["notes"].astype(np.uint8).tobytes()), "the model")


def completion(candidates: Candidates, terms: Sequence[Term]) -> dict[str, Expression]:
    def line(state: int) -> Expression:
        own = sorted((term for term in terms if term.state == state), key=lambda term: term.form)
        written = (candidates.forms[term.form].at(term.inner) for term in own)
        return combination((term.coefficient for term in own), written)

    return {name: line(state) for name, state in candidates.known.open.items()}


def term_labels(
    candidates: Candidates, terms: Sequence[Term], lefts: Mapping[str, str]
) -> list[str]:
    """Such as `dx/dt: x/(K + x)` for a coefficient, and `dx/dt: K in x/(K + x)` within it."""
    left = {state: lefts[name] for name, state in candidates.known.open.items()}
    labels, letters = [], [place.lstrip("@") for place in INNER]
    for term in terms:
        text = as_text(candidates.forms[term.form].at(letters))
        inner = (f"{letter} in {text}" for letter in letters[: len(term.inner)])
        labels += [f"{left[term.state]}: {part}" for part in (text, *inner)]
    return labels


def estimate_arrays(linearised: Linearised, own: int) -> dict[str, Array]:
    """The shared constants, and then the means of the last `own` states over the trajectories."""
    fit = linearised.fit
    record, shape = fit.record, fit.errors.shape
    residuals = np.where(record.seen, fit.residuals.reshape(shape), np.nan)
    jacobian = fit.jacobian.reshape(*shape, -1)
    doubt = uncertainty(jacobian, residuals, record.segments.edges, len(fit.theta))
    last = slice(fit.observer.size - own, None)
    each, bounds = record.starts(fit.offsets)[:, last], fit.bounds + record.bounds[last]
    scatter = each.std(axis=0) / np.sqrt(len(each) - 1) if len(each) > 1 else np.full(own, np.inf)
    return {
        "values": np.append(fit.theta, each.mean(axis=0)),
        "errors": np.append(np.fmax(doubt.errors, linearised.standard_errors()), scatter),
        "groups": np.append(doubt.groups, np.zeros(own)),
        "freedom": np.repeat([doubt.freedom, max(len(each) - 1, 1)], [len(fit.theta), own]),
        "bounds": np.array([bounds.low, bounds.high]),
    }


def filter_arrays(linearised: Linearised, initial: Mapping[str, float]) -> dict[str, Array]:
    """The fields of the filter's `Belief`, and the states' sizes."""
    fit = linearised.fit
    system, path, bounds = fit.system, fit.states + fit.corrections, fit.record.bounds
    noise, sizes = linearised.likeliest, system.accuracy.sizes
    covariance = np.atleast_2d(np.cov(path.T, bias=True))
    covariance += np.diag(0.05 * covariance.diagonal() + (1e-6 * sizes) ** 2)
    step = 1 if system.is_map else np.median(fit.record.segments.inputs[:, -2])
    least = FORGETTING * covariance.diagonal() * fit.unexplained.min() ** 2 / step
    driven = np.isin(np.arange(len(sizes)), system.driven)
    return {
        "mean": path.mean(axis=0),
        "covariance": covariance,
        "initial": initial_values(system, initial),
        "limits": np.array([bounds.low, bounds.high]),
        "sensor": noise.sensor,
        "process": np.maximum(noise.process, least * driven),
        "sizes": sizes,
    }
