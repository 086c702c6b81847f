"""What every tool on the scoreboard is given, and the one function that scores them all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

# From the measured rows that start a free run, and the inputs of all its rows, to all its rows.
Simulator = Callable[[np.ndarray, np.ndarray], np.ndarray]
SHORTEST_PIECE = 2000


class Recording(NamedTuple):
    """(time, signals) arrays. Without inputs, `inputs` has no columns."""

    outputs: np.ndarray
    inputs: np.ndarray
    truth: np.ndarray

    @classmethod
    def of(cls, outputs, inputs=None, truth=None) -> "Recording":
        """`truth` is what a free run is compared with: by default, the measured outputs."""
        inputs = np.empty((len(outputs), 0)) if inputs is None else inputs
        parts = (outputs, inputs, outputs if truth is None else truth)
        return cls(*(np.asarray(part, float).reshape(len(part), -1) for part in parts))

    @property
    def length(self) -> int:
        return len(self.outputs)

    def rows(self, first: int | None, end: int | None) -> "Recording":
        return Recording(*(part[first:end] for part in self))


@dataclass(frozen=True)
class Problem:
    """One fit to `train` serves all of `tests`. Errors are multiplied by `scale`."""

    train: list[Recording]
    tests: dict[str, list[Recording]]
    warmup: int
    dt: float | None = None
    feedthrough: bool = False
    scale: float | np.ndarray = 1.0
    mean_of_outputs: bool = False
    # Of a simulated case: its own score of a dynsrm model, in which its target is stated.
    own_error: Callable | None = None

    def free_runs(self, simulate: Simulator) -> dict[str, list[np.ndarray]]:
        with np.errstate(all="ignore"):
            return {
                name: [simulate(r.outputs[: self.warmup], r.inputs) for r in recordings]
                for name, recordings in self.tests.items()
            }

    def errors(self, runs: dict[str, list[np.ndarray]]) -> dict[str, float]:
        """Each test set's RMSE over the rows after the warm-up. Overflow is infinite."""
        errors = {}
        for name, recordings in self.tests.items():
            with np.errstate(all="ignore"):
                pairs = zip(runs[name], recordings, strict=True)
                misses = np.vstack([(run - r.truth)[self.warmup :] for run, r in pairs])
                squares = np.mean((self.scale * misses) ** 2, axis=0)
                error = np.sqrt(squares).mean() if self.mean_of_outputs else np.sqrt(squares.mean())
            errors[name] = float(error) if np.isfinite(error) else np.inf
        return errors

    def score(self, simulate: Simulator) -> dict[str, float]:
        return self.errors(self.free_runs(simulate))


def hold_out(recordings: Sequence[Recording], share: float) -> tuple[list, list]:
    """The rest and the last `share`: whole recordings if there are four, or else their ends."""
    if len(recordings) >= 4:
        kept = len(recordings) - round(share * len(recordings))
        return list(recordings[:kept]), list(recordings[kept:])
    cuts = [(r, int((1 - share) * r.length)) for r in recordings]
    return [r.rows(0, cut) for r, cut in cuts], [r.rows(cut, None) for r, cut in cuts]


def at_most(recordings: Sequence[Recording], rows: int) -> list[Recording]:
    """About `rows` rows: the starts of recordings that are evenly spread over the list."""
    total = sum(r.length for r in recordings)
    if total <= rows:
        return list(recordings)
    piece = min(total // len(recordings), SHORTEST_PIECE)
    count = int(np.clip(rows // piece, 1, len(recordings)))
    picks = np.linspace(0, len(recordings) - 1, count).astype(int)
    return [recordings[i].rows(0, rows // count) for i in picks]


def from_rest(simulate: Simulator, lags: int) -> Simulator:
    """For a model with more lags than the warm-up has rows: before it, the first row held."""

    def padded(start: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        missing = max(lags - len(start), 0)
        start, inputs = (np.vstack([x[:1].repeat(missing, 0), x]) for x in (start, inputs))
        return simulate(start, inputs)[missing:]

    return padded
