"""A band about the free runs of new trials: shaped by other data, and scaled by the test data."""

import math
from dataclasses import replace

import numpy as np

from dynsrm.certification.calibration import Calibration, rising_widths
from dynsrm.certification.conditions import ClaimSettings, why_dependent, why_untested
from dynsrm.certification.difficulty import learn_difficulty, scaled_scores, tube_scores
from dynsrm.certification.quantile import Quantile, upper_quantile
from dynsrm.certification.tube_terms import tube_terms
from dynsrm.claims.claim import Claim, Withheld, at_most, percent
from dynsrm.claims.kinds import RolloutTube
from dynsrm.claims.population import Population, one_per_unit
from dynsrm.compute.arrays import Array
from dynsrm.data.trajectories import Trajectories
from dynsrm.model.free_runs import run_from_starts
from dynsrm.model.model import Model
from dynsrm.model.widths import extended

KIND = "rollout_tube"
# Room for the signals with smaller errors, whose noisy widths would inflate the whole tube.
ROOM = 2
ROUNDED_UP = 1 + 1e-12


def rollout_tube(
    model: Model, calibration: Calibration | None, test: Trajectories, settings: ClaimSettings
) -> tuple[Claim | Withheld, Model]:
    """The claim, and the model with the tubes that it speaks of."""
    if reason := why_untested(model, test) or why_dependent(test):
        return Withheld(kind=KIND, reason=reason), model
    runs = run_from_starts(model, test, settings.horizon)
    if not len(runs.errors):
        reason = f"No test trajectory is longer than the warm-up of {model.warmup} rows."
        return Withheld(kind=KIND, reason=reason), model
    # Steps that no test trajectory reached are left out: that only narrows what is claimed.
    steps = int(runs.lead.max()) + 1
    shape = _shape(calibration, model.region.sizes[: model.dynamics.outputs], settings.horizon)
    tested, owners = np.unique(test.owner[runs.origins], return_inverse=True)
    chosen, scores = one_per_unit(test, tested, settings.seed), tube_scores(runs, shape)
    population = Population.of(test, len(chosen))

    def bound(scores: Array) -> Quantile:
        worst = np.zeros(len(tested))
        np.maximum.at(worst, owners, runs.worst(scores))
        return upper_quantile(worst[chosen], 1 - settings.confidence, population.unit_name)

    found = bound(scores)
    with np.errstate(over="ignore"):
        half_widths = found.value * ROUNDED_UP * shape[:steps]
    if math.isinf(half_widths.max()):
        return Withheld(kind=KIND, reason=found.remark.strip() or "The free runs diverged."), model

    scaled_width, scaled_remark = 1.0, ""
    if difficulty := (learn_difficulty(calibration, shape) if calibration else None):
        relative, widths = scaled_scores(runs, difficulty)
        factor, plain = bound(relative).value * ROUNDED_UP, half_widths[runs.lead].sum()
        scaled = factor * difficulty.widths[:steps]
        difficulty = replace(difficulty, widths=scaled, offsets=difficulty.offsets[:steps])
        scaled_width = float(factor * widths.sum() / plain) if plain else 1.0
        scaled_remark = (
            " With the same confidence, on its own, as many stay within `model.tube(start, "
            f"inputs)`, which follows each run's difficulty and was {scaled_width:.2g} times as "
            "wide on average. It bounds each signal, and not the Euclidean error."
        )

    keys, limits = tube_terms(model, half_widths, test, settings)
    complete = len(np.unique(owners[runs.run[runs.lead == steps - 1]]))
    start = f"{model.warmup} measured rows" if model.warmup > 1 else "state"
    statement = (
        f"With probability at least {percent(settings.confidence)}, for at least "
        f"{percent(found.coverage)} of new trajectories that outlast the warm-up, a free run from "
        f"their first {start} stays within `model.tube()` of the measurements for {steps} "
        f"step{'s' * (steps > 1)}, and its Euclidean error within {at_most(keys['value'])}."
        f"{limits} {population.assumption('test')} So it does not hold under a new controller. A "
        "trajectory that ends before the horizon is not dropped: it counts with the steps that it "
        f"has. A gap or a missing {'input' if test.signals.bridged else 'value'} ends a run in the "
        "same way, and nothing is promised across "
        f"it. Of the {len(test):,} test trajectories, {len(tested):,} outlasted the warm-up and "
        f"{complete:,} reached the horizon.{found.remark}{found.on_average}{scaled_remark}"
    )
    keys |= dict(population, trial_rows=int(test.lengths.max())) | found.shares
    claim = RolloutTube(statement=statement, scaled_width=scaled_width, **keys)
    return claim, replace(model, half_widths=half_widths, difficulty=difficulty)


def _shape(calibration: Calibration | None, sizes: Array, steps: int) -> Array:
    errors = np.array(calibration.validation.widths[:steps]) if calibration else sizes[None]
    known = rising_widths(errors, sizes)
    return extended(np.minimum(ROOM * known, known.max(axis=1, keepdims=True)), steps)
