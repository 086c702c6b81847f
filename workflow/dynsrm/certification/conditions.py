"""The settings of a certificate, and what several claims need. A reason says what is lacking."""

from dynsrm.claims.population import how_rows_count
from dynsrm.data.samples import Samples
from dynsrm.data.trajectories import Trajectories
from dynsrm.losses import AnyLoss
from dynsrm.model.model import Model
from dynsrm.settings import Record


class ClaimSettings(Record):
    """All is fixed before the test data are seen. `horizon` is the most steps of the tube."""

    confidence: float
    loss: AnyLoss
    horizon: int
    seed: int
    # Why no state is known to stay within the model's `state_bound`, unless that is known.
    why_unbounded: str | None
    # Whether the states predicted the inputs in training. The test data are checked anyway.
    closed_loop: bool = False
    # Whether the user chose it. If not, dependent data get the horizon that they can support.
    horizon_is_given: bool = True


def why_untested(model: Model, test: Trajectories) -> str | None:
    if not len(test):
        return "There are no test data: `test_share` is 0."
    if not (test.age >= model.history).any() or not len(Samples(test, model.lags).rows):
        return f"No test trajectory is longer than the model's history of {model.history} rows."
    return None


def why_dependent(test: Trajectories) -> str | None:
    return (
        None if test.independent else f"It needs independent test trajectories. {test.dependence}"
    )


def what_the_past_is(test: Trajectories) -> str:
    """The end of a sequential claim's statement."""
    text = "The past is all the training data and the earlier held-out steps."
    if len(test) > 1:
        text += (
            " That includes any training data that were recorded after these steps, or on the "
            "same subject or day, so it is no forecast for a new one."
        )
    if test.cuts:
        text += " What a gap or a missing value interrupts does not count, however wrong it was."
    return text + how_rows_count(test.signals.uneven, test.signals.bridged)
