"""What all figures share."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dynsrm.atomic import atomic
from dynsrm.data.trajectories import Signals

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
    rows: int, columns: int = 1, width: float = 7.0, height: float = 2.2, sharex: bool = False
) -> tuple[Figure, list[Axes]]:
    """A figure with a grid of axes, each `height` inches tall."""
    figure = Figure(figsize=(width, rows * height + 0.5), layout="constrained")
    axes = list(figure.subplots(rows, columns, sharex=sharex, squeeze=False).ravel())
    for panel in axes:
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


def save(figure: Figure, path: Path) -> Path:
    with atomic(path) as temporary:
        # Without a date, equal figures are equal files.
        metadata = {"CreationDate": None} if path.suffix == ".pdf" else {"Software": None}
        figure.savefig(temporary, dpi=120, metadata=metadata)
    return path
