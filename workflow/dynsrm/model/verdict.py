"""Whether new data refute a model's claims."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dynsrm.claims.kinds import Refutable
from dynsrm.claims.population import Population
from dynsrm.data.trajectories import Trajectories
from dynsrm.errors import InputError
from dynsrm.model.alarm import Alarm, watches
from dynsrm.model.free_runs import run_from_starts
from dynsrm.model.model_file import Contents
from dynsrm.model.new_data import NewData

NO_CLAIMS = (
    "This model carries no claims that data can test, so nothing could be refuted. A file of "
    "dynsrm 0.1 has none, nor has a model without test data. Run its experiment again with some, "
    "or give it to `dynsrm.certify` with new data."
)
TOO_FEW = (
    "There is no verdict: these data are too few to refute the claims, however wrong the model "
    "may be. Compare the errors below, or give more unbroken rows, trials or groups."
)
MOST_PRINTED = 10
# The evidence from which a burst delays an alarm by enough to mention.
LONG_BURST = 20


@dataclass(frozen=True)
class Finding:
    """A claim, what the new data show beside it, and the alarm that they raise, if any."""

    claim: Refutable
    comparison: str
    alarm: Alarm | None
    alarm_text: str
    # Whether so many data could have raised an alarm at all.
    testable: bool


@dataclass(frozen=True, repr=False)
class Verdict:
    """Each RMSE has an entry for each state, or none where the data are too short."""

    labels: list[str]
    one_step_rmse: list[float]
    free_run_rmse: list[float]
    findings: list[Finding]
    remarks: list[str]

    @property
    def alarms(self) -> list[Alarm]:
        """Their rows count from 0, through all the trajectories end to end."""
        return [finding.alarm for finding in self.findings if finding.alarm]

    @property
    def holds(self) -> bool:
        """Whether nothing refutes the claims."""
        return not self.alarms

    @property
    def conclusion(self) -> str:
        if not self.findings:
            return NO_CLAIMS
        if not any(finding.testable for finding in self.findings):
            return TOO_FEW
        if self.holds:
            return (
                "Nothing in these data refutes the claims. That proves nothing: a small change, or "
                "one in few data, goes unnoticed."
            )
        return "These data refute the claims: the model is not as good on them as was certified."

    def __repr__(self) -> str:
        lines = [self.conclusion, *(f"  {f.alarm_text}" for f in self.findings if f.alarm)]
        titles = {"one step ahead": self.one_step_rmse, "in whole free runs": self.free_run_rmse}
        for title, errors in titles.items():
            cells = ", ".join(map("{} {:.3g}".format, self.labels[:MOST_PRINTED], errors))
            lines += [f"RMSE {title}: {cells}"] * bool(errors)
        for finding in self.findings:
            lines += [finding.claim.line, f"  Now {finding.comparison}."]
        return "\n".join([*lines, *(f"Note: {remark}" for remark in self.remarks)])


@np.errstate(over="ignore", invalid="ignore")
def check(model: Contents, data: Trajectories) -> Verdict:
    """`data` has the model's signals, in their order."""
    new = NewData(model, data)
    if not len(new.samples.rows):
        raise InputError(
            f"The new data have no {model.lags.history + 1} consecutive rows with all of "
            f"{', '.join(model.signals.states + model.signals.inputs)}. Give more rows."
        )
    criteria = [(claim, claim.criterion) for claim in model.claims if isinstance(claim, Refutable)]
    findings = []
    for (claim, criterion), watch in zip(
        criteria, watches(criteria, model.signals.states), strict=True
    ):
        seen = new.observations(claim, criterion.unit)
        alarm = watch.feed(seen, strongest=True)
        text = alarm.text(data.place(alarm.since), data.place(alarm.until)) if alarm else ""
        testable = watch.could_ring(len(seen.values))
        findings.append(Finding(claim, criterion.comparison(seen.values), alarm, text, testable))
    squares = (
        np.where(np.isnan(data.states[new.samples.rows]), np.nan, new.errors**2),
        run_from_starts(model, data).squares,
    )
    rmse: list[list[float]] = [
        np.sqrt(np.nansum(s, axis=0) / (~np.isnan(s)).sum(axis=0)).tolist() if len(s) else []
        for s in squares
    ]
    labels = list(model.signals.labels("states"))
    return Verdict(labels, rmse[0], rmse[1], findings, [*data.remarks, *_remarks(new)])


def _remarks(new: NewData) -> Iterator[str]:
    model, data = new.model, new.data
    if model.claims and data.signals.uneven and not model.signals.uneven:
        yield (
            "The claims are about steps of the model's sampling period, and these data have other "
            "steps. Longer ones can raise an alarm, and shorter ones can hide a change."
        )
    if model.model_class.reads_time(model.arrays):
        yield (
            "This model depends on the time since its trajectory began, and each trajectory here "
            "began at t = 0. To check the later part of a recording, give it from its start."
        )
    for claim in model.claims:
        if isinstance(claim, Refutable) and claim.criterion.evidence > LONG_BURST:
            yield (
                f"The training or test data passed the bound of {claim.kind} in bursts. It takes "
                "twice the worst of those to raise its alarm."
            )
    if new.trial_rows:
        yield (
            f"The claims are about trials of {new.trial_rows:,} rows, so these longer data were "
            "cut into stretches of that length. Their starts may be unlike the trials'."
        )
    if data.groups is None and any(isinstance(c, Population) and c.grouped for c in model.claims):
        yield (
            "The claims are about new groups, and each trial here counted as one. Many trials of "
            "one hard group can then raise an alarm: name the groups."
        )
    if outside := int(model.region.excludes(data.states, data.inputs).sum()):
        yield f"{outside:,} of {len(data.states):,} rows lie outside the training region."
