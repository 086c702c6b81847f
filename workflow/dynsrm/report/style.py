"""What all figures share."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from dynsrm.compute.arrays import Array
from dynsrm.data.signals import Signals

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
DPI = 100
COLOURS = (BLUE, ORANGE, GREEN, PURPLE, SKY, RED, GREY)


def panels(
    rows: int, columns: int = 1, width: float = 7.0, height: float = 2.2, **sharing: Any
) -> tuple[Figure, list[Axes]]:
    """A figure with a grid of axes, each `height` inches tall."""
    figure = Figure(figsize=(width, rows * height + 0.5), dpi=DPI)
    FigureCanvasAgg(figure)  # The layout and the PNG then share their measures of text.
    axes = list(figure.subplots(rows, columns, squeeze=False, **sharing).ravel())
    for panel in axes:
        panel.locator_params(nbins=5)
        panel.grid(alpha=0.25)
        panel.tick_params(bottom=False, left=False, length=0, labelsize=9)
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def shared_unit(signals: Signals) -> str | None:
    """The unit that all states share, if they do."""
    units = {signals.unit(name) for name in signals.states}
    return units.pop() if len(units) == 1 else None


def state_unit(signals: Signals) -> str:
    return shared_unit(signals) or "state units"


def plain(text: str) -> str:
    """A user's text, kept from being read as mathematics."""
    return text.replace("$", r"\$")


def wrapped(text: str, width: int = 28) -> str:
    """A user's text as an axis's label, in lines that stay within a small panel."""
    return plain(textwrap.fill(text, width, max_lines=3, placeholder="…"))


def legend(figure: Figure, handles: Sequence[Artist], labels: Sequence[str]) -> None:
    """Above the panels, in as many columns as fit. A label may be a user's text."""
    columns = int(figure.get_figwidth() / (0.6 + 0.07 * max(map(len, labels))))
    texts = [wrapped(label, int(11 * figure.get_figwidth())) for label in labels]
    figure.legend(
        handles, texts, loc="upper center", ncols=max(columns, 1), frameon=False, fontsize=9
    )


def drawable(values: Array) -> Array:
    return np.clip(values, -1e100, 1e100)


def limits(measured: Array, more_room: float = 0) -> tuple[float, float]:
    """Room around the measurements, so that a diverging run leaves the picture."""
    low, high = np.fmin.reduce(measured), np.fmax.reduce(measured)
    if np.isnan(low):
        return -1, 1
    room = 0.1 * (high - low) + more_room or 0.1 * abs(high) or 1
    return low - room, high + room
