"""A band about a free run: shaped by the training data, and scaled by the test data."""

import math

import numpy as np

from dynsrm.certification.conditions import ClaimSettings, why_dependent, why_untested
from dynsrm.certification.quantile import upper_quantile
from dynsrm.claims.claim import Claim, Withheld, at_most, percent
from dynsrm.claims.kinds import RolloutTube
from dynsrm.claims.population import Population, one_per_unit
from dynsrm.compute.arrays import Array
from dynsrm.data.closed_loop import Excitation
from dynsrm.data.trajectories import Trajectories
from dynsrm.model.free_runs import run_from_starts
from dynsrm.model.model import Model
from dynsrm.model.validation import Validation

KIND = "rollout_tube"
# Room for the signals with smaller errors, whose noisy widths would inflate the whole tube.
ROOM = 2
MOST_NAMED = 5
CLOSED_LOOP = (
    " The states predict the inputs, as under feedback, so the tube holds for replayed inputs only:"
    " those logged in the same trial, which give its states away. It does not hold when a "
    "controller acts on the model's own states, not even the same controller."
)


def tube_claim(
    model: Model,
    validation: Validation | None,
    test: Trajectories,
    settings: ClaimSettings,
) -> tuple[Claim | Withheld, Array | None]:
    """The claim, and its (steps, states) half-widths."""
    if reason := why_untested(model, test) or why_dependent(test):
        return Withheld(kind=KIND, reason=reason), None
    runs = run_from_starts(model, test, settings.horizon)
    if not len(runs.errors):
        reason = f"No test trajectory is longer than the warm-up of {model.warmup} rows."
        return Withheld(kind=KIND, reason=reason), None
    # Steps that no test trajectory reached are left out: that only narrows what is claimed.
    steps = int(runs.lead.max()) + 1
    shape = _shape(validation, model.region.sizes[: model.dynamics.outputs], steps)
    tested, owners = np.unique(test.owner[runs.origins], return_inverse=True)
    scores = np.zeros(len(tested))
    with np.errstate(over="ignore"):
        # A run must stay within each signal's width, and its whole error within the widest.
        by_signal = (np.abs(runs.errors) / shape[runs.lead]).max(axis=1)
        overall = np.linalg.norm(runs.errors, axis=1) / shape.max(axis=1)[runs.lead]
        np.maximum.at(scores, owners[runs.run], np.maximum(by_signal, overall))
        chosen = scores[one_per_unit(test, tested, settings.seed)]
        population = Population.of(test, len(chosen))
        factor, coverage, remark = upper_quantile(
            chosen, 1 - settings.confidence, population.unit_name
        )
        half_widths = factor * (1 + 1e-12) * shape
    value = float(half_widths.max())
    if math.isinf(value):
        return Withheld(kind=KIND, reason=remark.strip() or "The free runs diverged."), None

    complete = len(np.unique(owners[runs.run[runs.lead == steps - 1]]))
    start = f"{model.warmup} measured rows" if model.warmup > 1 else "state"
    replayed_only = settings.closed_loop or bool(Excitation.of(test, model.feedthrough).fed_back)
    too_wide, width_remark = _against_ranges(model, half_widths)
    statement = (
        f"With probability at least {percent(settings.confidence)}, for at least "
        f"{percent(coverage)} of new trajectories "
        f"that outlast the warm-up, a free run from their first {start} stays "
        f"within `model.tube()` of the measurements for {steps} step{'s' * (steps > 1)}, and its "
        f"Euclidean error within {at_most(value)}.{CLOSED_LOOP * replayed_only} "
        f"{population.assumption('test')} So it does not hold under a new controller. "
        "A trajectory that ends "
        "before the horizon is not dropped: it counts with the steps that it has. A gap or a "
        f"missing {'input' if test.signals.bridged else 'value'} ends a run in the same way, "
        "and nothing is promised across it. Of the "
        f"{len(test):,} test trajectories, {len(scores):,} outlasted the warm-up and {complete:,} "
        f"reached the horizon.{remark}{width_remark}"
    )
    vacuous = too_wide or (not settings.why_unbounded and value >= 2 * (model.state_bound or 0))
    claim = RolloutTube(
        value=value,
        confidence=settings.confidence,
        vacuous=vacuous,
        statement=statement,
        coverage=coverage,
        horizon=steps,
        warmup=model.warmup,
        replayed_only=replayed_only,
        **dict(population),
    )
    return claim, half_widths


def _against_ranges(model: Model, half_widths: Array) -> tuple[bool, str]:
    """Whether the tube's widest point passes its state's range, and a remark on all that do."""
    widths = half_widths.max(axis=0)
    ranges = model.region.ranges[: len(widths)]
    # A constant state has no range to pass, so it is held to the widest.
    wide = (widths >= np.where(ranges > 0, ranges, ranges.max())) & ranges.any()
    if not wide.any():
        return False, ""
    names = [model.signals.states[index] for index in np.flatnonzero(wide)]
    listed = ", ".join(names[:MOST_NAMED]) + " and more" * (len(names) > MOST_NAMED)
    remark = f" The tube is vacuous for {listed}: it grows wider than the range in training."
    return bool(wide[widths.argmax()]), remark


def _shape(validation: Validation | None, sizes: Array, steps: int) -> Array:
    """Positive widths that never shrink along the run. Any such shape gives a valid tube."""
    known = np.array(validation.widths[:steps]) if validation else sizes[None]
    known = np.maximum.accumulate(np.clip(np.nan_to_num(known, nan=np.inf), 1e-12 * sizes, sizes))
    known = np.minimum(ROOM * known, known.max(axis=1, keepdims=True))
    growth = np.arange(len(known) + 1, steps + 1)[:, None] / len(known)
    return np.concatenate([known, known[-1] * growth])
