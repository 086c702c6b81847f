"""What the page's script needs to draw a comparison, in a size that the data do not decide."""

import base64
from collections.abc import Iterable
from typing import Any

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.report.comparison import Comparison
from dynsrm.report.rendering import Image
from dynsrm.report.state_panels import state_panels

# What a page's figures and its chart may take together, and what the chart gets in any case.
MOST_BYTES, FEWEST_BYTES = 2_600_000, 300_000
# A number in single precision, written in base64.
NUMBER_BYTES = 16 / 3
# A point's mark: it goes on from the last, a banded run begins there, or a trajectory does.
RUN, TRAJECTORY = 1, 2
LARGEST = 1e30


class Thinning:
    """Points for `rows` rows, of which there are about `most`.

    The `kept` rows are each a point. Any others stand in buckets of `size` rows, and a bucket is
    two points: its least and its greatest value, so that no peak is lost.
    """

    def __init__(self, rows: int, kept: slice, most: int) -> None:
        self.size = 1 if rows <= most else -(-2 * rows // max(most - kept.stop + kept.start, 2))
        spans = ((0, kept.start, self.size), (kept.start, kept.stop), (kept.stop, rows, self.size))
        self.firsts = np.concatenate([np.arange(*span) for span in spans])
        self.lasts = np.append(self.firsts[1:], rows) - 1
        self._points = np.column_stack([self.firsts >= 0, self.lasts > self.firsts])

    def _pairs(self, first: Array, second: Array) -> Array:
        return np.column_stack([first, second])[self._points]

    def ends(self, values: Array) -> Array:
        return self._pairs(values[self.firsts], values[self.lasts])

    def extremes(self, values: Array, whole: bool = False) -> Array:
        """In the order in which the signal moves, so that a smooth one stays smooth.

        With `whole`, one NaN makes its bucket NaN.
        """
        picks = (np.minimum, np.maximum) if whole else (np.fmin, np.fmax)
        low, high = (pick.reduceat(values, self.firsts) for pick in picks)
        falls = values[self.firsts] > values[self.lasts]
        return self._pairs(np.where(falls, high, low), np.where(falls, low, high))

    def marks(self, values: Array) -> Array:
        """A bucket's greatest, on its first point."""
        picked = np.maximum.reduceat(values, self.firsts)
        return self._pairs(picked, 0 * picked)

    def point(self, row: int) -> int:
        return int(self._points[: np.searchsorted(self.firsts, row, side="right") - 1].sum())


def chart(comparison: Comparison, images: Iterable[Image]) -> dict[str, Any]:
    """The argument of the script in zoom.html, on a page that has those `images`."""
    data, band, view = comparison.data, comparison.band, comparison.view
    shown = list(state_panels(comparison))
    columns = 1 + len(comparison.inputs) + sum(len(panel.lines) for panel in shown)
    room = max(MOST_BYTES - sum(len(image.address) for image in images), FEWEST_BYTES)
    thinning = Thinning(len(data.states), view, int(room / (NUMBER_BYTES * columns + 1)))
    panels = []
    for panel in shown:
        # A bucket has a band only if a claim covers all its rows.
        lines = {
            name: thinning.extremes(values, whole=name in ("low", "high"))
            for name, values in panel.lines.items()
        }
        panels.append(_panel(panel.title, lines) | {"reach": panel.reach})
    for index, label in zip(comparison.inputs, comparison.labels("inputs"), strict=True):
        panels.append(_panel(label, {"input": thinning.extremes(data.inputs[:, index])}))

    marks = np.zeros(len(data.states), np.uint8)
    # Runs of one step are joined, since each alone has no width.
    if band and comparison.tube and comparison.tube.horizon > 1:
        marks[band.firsts] = RUN
    marks[data.starts[data.lengths > 0]] = TRAJECTORY
    alarm = comparison.alarm
    return {
        "time": _panel(comparison.time_label, {"time": thinning.ends(comparison.times)}),
        "panels": panels,
        "marks": (thinning.marks(marks) + ord("0")).tobytes().decode(),
        "view": [thinning.point(view.start), thinning.point(view.stop - 1)],
        "refuted": [thinning.point(alarm.since), thinning.point(alarm.until)] if alarm else None,
        "dotted": data.signals.bridged,
        "bucket": thinning.size,
    }


def _panel(label: str, lines: dict[str, Array]) -> dict[str, Any]:
    """Single precision is enough once a typical value is taken off."""
    first = next(iter(lines.values()))
    known = first[np.isfinite(first)]
    offset = float(np.median(known)) if len(known) else 0.0
    packed = {
        name: base64.b64encode(
            np.clip(values - offset, -LARGEST, LARGEST).astype("<f4").tobytes()
        ).decode()
        for name, values in lines.items()
    }
    return {"label": label, "offset": offset, "lines": packed}
