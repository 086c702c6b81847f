"""Whether the data may be taken to come from x⁺ = σ(Θx) + noise."""

import numpy as np

from dynsrm.data.samples import Samples
from dynsrm.data.trajectories import why_altered
from dynsrm.families.base import Evidence
from dynsrm.families.glm.links import link
from dynsrm.families.glm.regression import Regression
from dynsrm.families.glm.rowwise_newton import solve_least_squares

# All tests of the residuals together refute a true model this often.
TEST_LEVEL = 0.001
# With fewer samples those tests could not catch a false model.
FEWEST_TESTED = 200
MOST_TESTED_VALUES = 2_000_000
LOOSE_CAP = 1e9


def why_not_glm(samples: Samples, regression: Regression, evidence: Evidence) -> str | None:
    origin = evidence.origin
    if origin.noisy:
        return "The states carry measurement noise, which biases Θ̂."
    if samples.lags.feedthrough and samples.data.inputs.size:
        return "With `feedthrough`, an input may depend on the noise of the step that it predicts."
    if origin.truth:
        return None if len(samples.rows) > 1 else "Θ is not identified: there is one transition."
    if not evidence.assume_glm:
        return "It needs `assume_glm: true`: that x⁺ = σ(Θx) + noise holds, measured exactly."
    if reason := why_altered(samples.data):
        return reason
    if np.count_nonzero(samples.data.age[samples.rows] > samples.lags.history) < FEWEST_TESTED:
        return f"Testing `assume_glm` takes at least {FEWEST_TESTED} pairs of consecutive steps."
    return _refutation(samples, regression)


def _refutation(samples: Samples, regression: Regression) -> str | None:
    """Test the residuals of the best fit, so that a poor estimate is not blamed on the model."""
    from dynsrm.families.glm import residual_tests as tests

    part = slice(max(MOST_TESTED_VALUES // samples.width, 100 * samples.width))
    tested, slope = regression.part(part), regression.slope
    theta = solve_least_squares(tested, LOOSE_CAP).value
    follows = samples.data.age[samples.rows[part]] - samples.lags.history
    for index, name in enumerate(samples.data.signals.states):
        drives = tested.features @ theta[index]
        residuals = tested.targets[:, index] - link(drives, slope)
        memory = tests.earlier_averages(tested.features[:, index], follows)
        slopes = tested.features * np.maximum(drives > 0, slope)[:, None]
        other_links = np.column_stack([np.ones(len(drives)), drives, np.abs(drives)])
        outcomes = {
            "are autocorrelated, as sensor noise or a hidden state makes them": tests.whiteness(
                residuals, follows
            ),
            "depend on earlier states, as with sensor noise or a drift": tests.no_missing_terms(
                residuals, slopes, memory
            ),
            "are not Gaussian": tests.normality(residuals),
            "show an offset or another link": tests.no_missing_terms(
                residuals, slopes, other_links
            ),
        }
        for fault, p_value in outcomes.items():
            if p_value < TEST_LEVEL / (len(outcomes) * samples.outputs):
                return (
                    f"The data refute `assume_glm` at the level {TEST_LEVEL:g}: the residuals of "
                    f"{name} {fault} (p = {p_value:.1g})."
                )
    return None
