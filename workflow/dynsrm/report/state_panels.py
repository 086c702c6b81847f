"""The panels of a comparison's states, which its figure and its chart both draw."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dynsrm.claims.claim import at_most
from dynsrm.compute.arrays import Array
from dynsrm.report.comparison import Comparison

# A half-width below this share of a signal's range hides behind its line.
THIN = 0.02
# With more states, there is no room for panels of their errors.
MOST_MAGNIFIED = 2


@dataclass(frozen=True)
class StatePanel:
    """Each of the `lines` has a value for each row of the data, or NaN.

    They are "measured" and "simulated", and with a band "low", "high" and the readings "outside".
    `reach` is the band's greatest half-width. A panel of errors has no "simulated" and no `fit`.
    """

    title: str
    lines: dict[str, Array]
    reach: float = 0.0
    fit: float | None = None


def state_panels(comparison: Comparison) -> Iterator[StatePanel]:
    """One for each shown state. Where its band is too thin to see, one of its errors follows."""
    band, labels = comparison.band, comparison.labels("states")
    for column, (state, label) in enumerate(zip(comparison.states, labels, strict=True)):
        measured = np.ascontiguousarray(comparison.data.states[:, state])
        lines = {"measured": measured, "simulated": comparison.simulated[:, column]}
        if band is None:
            yield StatePanel(label, lines, fit=comparison.fits[state])
            continue
        reach = float(comparison.model.tube()[:, state].max())
        lines |= {"low": band.low[:, column], "high": band.high[:, column]}
        lines["outside"] = np.where(band.outside[:, column], measured, np.nan)
        yield StatePanel(
            f"{label}; band up to ±{at_most(reach)}", lines, reach, comparison.fits[state]
        )
        seen = measured[comparison.view]
        span = np.fmax.reduce(seen) - np.fmin.reduce(seen)
        if len(labels) <= MOST_MAGNIFIED and 0 < reach < THIN * span:
            runs = "the band's runs" if comparison.restarts else "simulated"
            yield StatePanel(f"{label}, measured − {runs}", _less_middle(lines), reach)


@np.errstate(invalid="ignore", over="ignore")
def _less_middle(lines: dict[str, Array]) -> dict[str, Array]:
    middle = (lines["low"] + lines["high"]) / 2
    return {name: values - middle for name, values in lines.items() if name != "simulated"}
