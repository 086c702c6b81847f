"""The alarm of a running plant. It weighs the rows in batches, or when it is asked."""

import numpy as np

from dynsrm.claims.kinds import LossClaim, SequentialTube, Watched
from dynsrm.compute.arrays import Array
from dynsrm.model.alarm import Alarm, Observations, usual_errors, watches
from dynsrm.model.model_file import Contents

BATCH = 256


class LiveAlarm:
    """`errors` holds, for the latest rows, the errors one step ahead and those of the free run
    over the row's window. NaN is an error that does not count."""

    def __init__(self, model: Contents, horizon: int) -> None:
        self.model = model
        self.criteria = [(c, c.running_criterion) for c in model.claims if isinstance(c, Watched)]
        # A shorter run leaves the tube no more often.
        tubes = (min(c.horizon, horizon) for c in model.claims if isinstance(c, SequentialTube))
        self.window = next(tubes, 1)
        self.watches = watches(self.criteria, model.signals.states)
        length = self.window * -(-BATCH // self.window)
        self.errors = np.full((length, 2, len(model.signals.states)), np.nan)
        self.weighed, self.window_counts = 0, False
        self.raised: Alarm | None = None

    def record(self, row: int, errors: Array | None, warm: bool) -> None:
        """The open forecasts' `errors`. Only those from a `warm` start count, as certified."""
        kept, age = self.errors[row % len(self.errors)], row % self.window
        self.window_counts = errors is not None and (self.window_counts if age else warm)
        kept[0] = errors[0] if errors is not None and warm else np.nan
        kept[1] = errors[age] if errors is not None and self.window_counts else np.nan
        if (row + 1) % len(self.errors) == 0:
            self.weigh(row + 1)

    @np.errstate(over="ignore", invalid="ignore")
    def weigh(self, rows: int) -> None:
        """Take in what has come since the last call, of `rows` rows in all."""
        if self.raised is None and rows > self.weighed:
            alarms = (
                watch.feed(
                    self._steps(claim, rows)
                    if isinstance(claim, LossClaim)
                    else self._windows(rows)
                )
                for (claim, _), watch in zip(self.criteria, self.watches, strict=True)
            )
            self.raised = min(filter(None, alarms), key=lambda alarm: alarm.until, default=None)
        self.weighed = rows

    def _steps(self, claim: LossClaim, end: int) -> Observations:
        rows = np.arange(self.weighed, end)
        errors = self.errors[rows % len(self.errors), 0]
        known = ~np.isnan(errors).all(axis=1)
        errors, rows = np.where(np.isnan(errors), 0, errors)[known], rows[known]
        losses = np.nan_to_num(claim.loss(errors), nan=np.inf)
        return Observations(losses, rows, rows, abs(errors) / usual_errors(self.model))

    def _windows(self, end: int) -> Observations:
        assert self.model.half_widths is not None
        firsts = self.window * np.arange(self.weighed // self.window, end // self.window)
        errors = self.errors[(firsts[:, None] + np.arange(self.window)) % len(self.errors), 1]
        excess = np.fmax.reduce(abs(errors) / self.model.half_widths[: self.window], axis=1)
        known = ~np.isnan(excess).all(axis=1)
        values, firsts = np.fmax.reduce(excess[known], axis=1), firsts[known]
        return Observations(values, firsts, firsts + self.window - 1, excess[known])
