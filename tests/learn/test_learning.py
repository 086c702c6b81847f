from dataclasses import replace

import numpy as np
import pytest

import dynsrm
from dynsrm.families.linear import Linear
from tests.examples import driven


def test_a_refit_that_does_much_worse_gives_way_to_the_validated_fit(monkeypatch):
    fit, gains = Linear.fit, iter([1, 0, 1, 1, 1, 1])

    def sometimes_poor(self, problem):
        solution = fit(self, problem)
        return solution.with_value(
            solution.value | {"matrix": next(gains) * solution.value["matrix"]}
        )

    monkeypatch.setattr(Linear, "fit", sometimes_poor)
    poor, sound = (dynsrm.identify(*driven(), classes=[{"family": "linear"}]) for _ in range(2))
    assert poor.model.arrays is poor.learned.candidates[0].model.arrays
    assert sound.model.arrays is sound.learned.refit.model.arrays


@pytest.mark.parametrize("seed", range(8))
def test_rounding_error_never_spoils_a_refit(seed):
    states = np.random.default_rng(seed).normal(size=(40, 1, 2)) * 0.8 ** np.arange(6)[:, None]
    learned = dynsrm.identify(states, classes=[{"family": "linear"}], seed=seed).learned
    assert learned.final is learned.refit


def test_a_refit_that_blows_up_gives_way_to_the_validated_fit():
    learned = dynsrm.identify(*driven(), classes=[{"family": "linear"}]).learned
    assert learned.final is learned.refit
    outcome = learned.refit.outcome.model_copy(update={"fragile": True})
    spoiled = replace(learned, refit=replace(learned.refit, outcome=outcome))
    assert spoiled.final is learned.candidates[0]
    assert not spoiled.fragile


def test_only_the_default_classes_compete_as_drafts_and_the_winner_is_fitted_in_full():
    default = dynsrm.identify(*driven(), effort="quick").learned
    listed = dynsrm.identify(*driven(), classes=[{"family": "linear"}]).learned
    assert all(candidate.outcome.task.draft for candidate in default.candidates)
    assert not default.refit.outcome.task.draft
    assert not listed.candidates[0].outcome.task.draft
