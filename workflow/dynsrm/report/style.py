"""What all figures share."""

import warnings
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from dynsrm.data.signals import Signals
from dynsrm.storage.atomic import atomic

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
)
GREY = "#555555"
COLOURS = (BLUE, ORANGE, GREEN, PURPLE, SKY, RED, GREY)


def panels(
    rows: int, columns: int = 1, width: float = 7.0, height: float = 2.2, **sharing: Any
) -> tuple[Figure, list[Axes]]:
    """A figure with a grid of axes, each `height` inches tall."""
    figure = Figure(figsize=(width, rows * height + 0.5))
    axes = list(figure.subplots(rows, columns, squeeze=False, **sharing).ravel())
    for panel in axes:
        panel.locator_params(nbins=5)
        panel.grid(alpha=0.25)
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def state_unit(signals: Signals) -> str:
    """The unit that all states share, if they do."""
    units = {signals.units.get(name) for name in signals.states}
    return (units.pop() if len(units) == 1 else None) or "state units"


def plain(text: str) -> str:
    """A user's text, kept from being read as mathematics."""
    return text.replace("$", r"\$")


def save(figure: Figure, *paths: Path) -> Path:
    """Write the figure in each file's format. It is laid out once, which is half the cost."""
    for axis in (axis for panel in figure.axes for axis in (panel.xaxis, panel.yaxis)):
        low, high = axis.get_view_interval()
        if axis.get_scale() == "log" and high > 10 * low:
            axis.set_minor_locator(NullLocator())
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        figure.tight_layout(
            pad=0.6, rect=(0, 0, 1, 1 - 0.3 * bool(figure.legends) / figure.get_figheight())
        )
        figure.set_layout_engine(None)
        for path in paths:
            # Without a date, equal figures are equal files.
            metadata = {"CreationDate": None} if path.suffix == ".pdf" else {"Software": None}
            with atomic(path) as temporary:
                figure.savefig(temporary, dpi=110, metadata=metadata)
    return paths[0]
