"""A figure as a PNG and a PDF. Most of the cost is in ticks and labels, so they are set once."""

import warnings
from math import isclose
from pathlib import Path

from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, LogLocator, MaxNLocator, NullLocator

from dynsrm.storage.atomic import atomic


def save(figure: Figure, path: Path) -> Path:
    """Write the figure to `path`, a PNG, and as a PDF beside it."""
    axes = [axis for panel in figure.axes for axis in (panel.xaxis, panel.yaxis)]
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        for panel in figure.axes:
            panel.spines[:].set_in_layout(False)
        for axis in axes:
            _fix_ticks(axis)
        figure.tight_layout(pad=0.6)
        figure.set_layout_engine(None)
        _grow_for_legend(figure)
        # Without a date, equal figures are equal files.
        with atomic(path) as temporary:
            figure.savefig(temporary, metadata={"Software": None}, pil_kwargs={"compress_level": 3})
        for axis in axes:
            _fix_label(axis)
        with atomic(path.with_suffix(".pdf")) as temporary:
            figure.savefig(temporary, metadata={"CreationDate": None})
    return path


def _grow_for_legend(figure: Figure) -> None:
    """Leaving room for it beforehand would make the layout run twice."""
    for legend in figure.legends:
        share = figure.bbox.height / (figure.bbox.height + legend.get_window_extent().height)
        figure.set_figheight(figure.get_figheight() / share)
        limits = figure.subplotpars
        figure.subplots_adjust(bottom=limits.bottom * share, top=limits.top * share)


def _fix_ticks(axis: Axis) -> None:
    """Only those in view, as plain numbers: powers of ten in mathtext are slow to set."""
    if isinstance(axis.get_major_locator(), FixedLocator):
        return
    low, high = sorted(axis.get_view_interval())
    if axis.get_scale() == "log":
        axis.set_minor_locator(NullLocator())
        decades = LogLocator(subs=(1,) if high > 100 * low else (1, 3), numticks=6)
        axis.set_major_locator(decades if high > 10 * low else MaxNLocator(4))
    places = [place for place in axis.get_majorticklocs() if low <= place <= high]
    # A locator's zero may be off by rounding.
    places = [p * (abs(p) > 1e-9 * (high - low) or low > 0) for p in places]
    axis.set_major_locator(FixedLocator(places))
    # The fewest digits that tell every tick exactly.
    exact = (
        d
        for d in range(6, 13)
        if all(isclose(float(f"{p:.{d}g}"), p, rel_tol=1e-12) for p in places)
    )
    digits = next(exact, 6)
    axis.set_major_formatter(lambda place, _: f"{place + 0.0:.{digits}g}".replace("-", "−"))


def _fix_label(axis: Axis) -> None:
    label = axis.label
    pixels = label.get_transform().transform(label.get_position())
    axis.set_label_coords(*axis.axes.transAxes.inverted().transform(pixels))
