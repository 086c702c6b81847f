"""Signs that the selected model is poor, or that its test says little."""

import math
from collections.abc import Iterator

import numpy as np

from dynsrm.data.scaling import Scaling, moments
from dynsrm.data.sizes import Sizes
from dynsrm.data.splits import REST_OF_ALL
from dynsrm.report.findings import Findings

# Free runs are poor once they miss by this share of the states' spread.
POOR = 0.5
# Another class's test error, or a neighbour's validation error, differs clearly by these factors.
OUTDONE, STILL_GAINING = 1.5, 1.1
# An error below this share of the spread is as good as none.
ROUNDING = 1e-4
# Settings that cannot go lower than 1.
COUNTS = ("history", "degree", "depth")


def cautions(result: Findings) -> Iterator[str]:
    learned = result.learned
    if learned.ranking.standings[learned.ranking.winner].diverged:
        yield "Every class diverged in a free run on the validation data. Trust single steps only."
    elif learned.fragile:
        yield (
            "The model blew up in a trial with other starts, or larger or faster inputs. Keep "
            "it to conditions like those of the training data."
        )
    if result.train.signals.inputs and (steps := Sizes.of(result.train).growth_time):
        yield (
            f"The plant is unstable: an error nearly triples in {steps:,} step{'s' * (steps > 1)}. "
            "Even its true model diverges when recorded inputs are replayed, so the errors of "
            "whole free runs say nothing. Simulate it with a controller."
        )
    else:
        yield from _from_the_test(result)
    if result.study.classes is not None:
        yield from _edges(result)


def _from_the_test(result: Findings) -> Iterator[str]:
    learned, scores = result.learned, result.scores.classes
    error = scores[learned.ranking.winner].test_rollout_rmse
    if error is None:
        return
    deviations = moments(result.test.states)[1]
    spread, trained = math.sqrt(np.mean(deviations**2)), Scaling.of(result.train)
    if (deviations < REST_OF_ALL / 2 * trained.spread[: len(deviations)]).all():
        yield (
            "The states hardly move in the test data, so the test errors and the claims say little "
            "about the dynamics. Give `test_data` in which something happens."
        )
    elif error > POOR * spread:
        yield (
            f"Over whole test trajectories its free runs miss by {error:.3g}, where the states "
            f"vary by {spread:.3g}. Trust short runs only."
        )
        return
    rivals = [
        (score.test_rollout_rmse, row.label)
        for score, row in zip(scores, learned.ranking.standings, strict=True)
        if score.test_rollout_rmse is not None
    ]
    least, label = min(rivals)
    if error > OUTDONE * least + ROUNDING * spread:
        yield (
            f"On the test data {label} runs freely with an RMSE of {least:.3g}, against the "
            f"winner's {error:.3g}, so the training data may not have ranked the classes rightly. "
            "Choosing it for that reason spends the test data."
        )


def _edges(result: Findings) -> Iterator[str]:
    """Settings along which the error was still falling where the listed classes end."""
    learned, winner = result.learned, result.model.model_class
    by_srm = result.study.select == "srm"
    errors = [s.srm_error if by_srm else s.validation_error for s in learned.ranking.standings]
    rivals = [
        (candidate.outcome.task.model_class.own_settings, error)
        for candidate, error in zip(learned.candidates, errors, strict=True)
        if candidate.outcome.task.model_class.family == winner.family and error is not None
    ]
    for key, value in winner.own_settings.items():
        others = [
            (own[key], e) for own, e in rivals if _is_number(own.get(key)) and own[key] != value
        ]
        if not (_is_number(value) and others) or (key in COUNTS and value == 1):
            continue
        sides = {"smaller" if value < other else "larger" for other, _ in others}
        gaining = min(e for _, e in others) > STILL_GAINING * (errors[learned.ranking.winner] or 0)
        if len(sides) == 1 and gaining:
            yield (
                f"The winner sits at the edge of the hierarchy: no {winner.family} class has a "
                f"{sides.pop()} {key} than {value:g}. One might do better."
            )


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
