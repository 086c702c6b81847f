"""What several claims need. Each function gives the reason why it is lacking, or None."""

from dynsrm.config.study import Study
from dynsrm.data.origin import Origin
from dynsrm.data.samples import Samples
from dynsrm.data.trajectories import Trajectories
from dynsrm.model.model import Model


def why_unbounded(study: Study, origin: Origin) -> str | None:
    """Why the loss has no known range, if it has none."""
    if study.state_bound is None:
        return "It needs `state_bound`, a physical limit on the state's norm."
    if origin.unbounded or (study.assume_glm and not origin.truth):
        return "Gaussian noise passes any `state_bound` now and then, so the loss has no range."
    return None


def why_untested(model: Model, test: Trajectories) -> str | None:
    if not len(test):
        return "There are no test data: `test_share` is 0."
    if not (test.age >= model.history).any() or not len(Samples(test, model.dynamics.lags).rows):
        return f"No test trajectory is longer than the model's history of {model.history} rows."
    return None


def why_dependent(test: Trajectories) -> str | None:
    return (
        None if test.independent else f"It needs independent test trajectories. {test.dependence}"
    )
