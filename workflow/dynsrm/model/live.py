"""A model beside a running plant: its state, forecasts with a band that adapts, and an alarm."""

import hashlib
import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.compute.programs import Program, prefer_compiled
from dynsrm.data.circle import Circles
from dynsrm.data.sizes import LONGEST_WARMUP
from dynsrm.data.user_arrays import matching
from dynsrm.errors import InputError
from dynsrm.model.alarm import Alarm, settling_rows
from dynsrm.model.live_alarm import LiveAlarm
from dynsrm.model.live_band import DENSE_RUNGS, LiveBand
from dynsrm.model.model_file import Contents
from dynsrm.model.stepping import NO_INPUTS, PLAIN
from dynsrm.model.widths import Band, uncalibrated_band
from dynsrm.storage import archive

CONTENT = "live"
LONGEST_HORIZON = 10_000


class Live:
    """Give it each row as it arrives. What it remembers has a fixed size.

    The state comes from the latest rows, at least as many as start a certified free run. A lost
    reading is replaced by its prediction, and a lost input by the last one.
    """

    def __init__(self, model: Contents, coverage: float, horizon: int | None) -> None:
        dynamics, band = model.dynamics, _first_band(model)
        n, m, size = self._n, self._m, self._size = dynamics.outputs, dynamics.inputs, dynamics.size
        horizon = len(band.shape) if horizon is None else horizon
        if not 0 < coverage < 1:
            raise InputError(f"`coverage` must lie between 0 and 1, such as 0.95, not {coverage}.")
        if not (1 <= horizon <= max(LONGEST_HORIZON, len(band.shape)) and horizon == int(horizon)):
            raise InputError(f"`horizon` must be a whole number from 1 to {LONGEST_HORIZON:,}.")
        self.model, self.coverage, self.horizon = model, coverage, int(horizon)
        self._band, self._alarm = (
            LiveBand(band, self.horizon, coverage),
            LiveAlarm(model, self.horizon),
        )
        # Each open forecast's state, beside the row's inputs. The first is the present state.
        self._runs = np.zeros((self.horizon, size + m))
        self._fewest, self._warm = model.map_lags.history, settling_rows(model)
        # A filter's one-step errors were certified with all the past, however short its warm-up.
        # Bridging needs no past here, since lost readings are filled in as they come.
        filters = math.isinf(dynamics.order if model.signals.bridged else dynamics.memory)
        length = max(self._warm, LONGEST_WARMUP) if filters else self._warm
        self._window = np.full((length, n + m), np.nan)
        self._shortest = Circles.of(model.signals).shortest
        # The rows so far; those in the window; and those since any value, or an input, was lost.
        self.rows = self._filled = self._whole = self._driven = 0

        def start(window: Array) -> Array:
            """The rows end to end, and then the number of the first."""
            rows = window[:, :-1].reshape(len(window), -1, n + m)
            return dynamics.start_at(rows[..., :n], rows[..., n:], window[:, -1:])

        self._start, self._quick_start = start, Program(start, self._window.size + 1).for_one_row()
        self._advance, self._run = dynamics.recursion.for_rows(), dynamics.recursion.for_one_run()

    def update(self, states: Any, inputs: Any = None) -> None:
        """Take in one row: its measured `states`, with NaN for a lost reading, and its `inputs`."""
        row, n, size, window = self._row(states, inputs), self._n, self._size, self._window
        lost, errors, blind = math.isnan(sum(row.tolist())), None, False
        if guessed := lost and bool(np.isnan(row[n:]).any()):
            row[n:] = np.where(np.isnan(row[n:]), window[-1, n:], row[n:])
        if self._filled >= self._fewest:
            self._runs[:, size:] = row[n:]
            stepped = self._advance(self._runs)
            errors = self._shortest(stepped[:, size:] - row[:n])
            self._band.close_row(self.rows, stepped, errors, self._runs)
            if lost:
                blind = bool(np.isnan(row[:n]).all())
                row[:n] = np.where(np.isnan(row[:n]), stepped[0, size:], row[:n])
        # The claims are for the inputs that were really applied, so a guess refutes nothing.
        warm = min(self._filled, self._driven) >= self._warm and self._whole >= self._fewest
        self._alarm.record(self.rows, None if guessed else errors, warm)
        self._driven = 0 if guessed else self._driven + 1
        window[:-1], window[-1] = window[1:], row
        self.rows, self._whole = self.rows + 1, 0 if lost else self._whole + 1
        self._filled = 0 if lost and np.isnan(row).any() else min(self._filled + 1, len(window))
        if self._filled < self._fewest:
            self._band.forget()
        elif blind:
            self._runs[0, :size] = stepped[0, :size]
        elif self._filled == len(window):
            self._runs[0, :size] = self._quick_start(self._latest())
        else:
            with prefer_compiled(), np.errstate(all="ignore"):
                self._runs[0, :size] = self._start(self._latest()[None])

    def _latest(self) -> Array:
        rows = self._window[-self._filled :], self.rows - self._filled
        return np.concatenate(rows, axis=None)

    def _row(self, states: Any, inputs: Any) -> Array:
        inputs, signals = NO_INPUTS if inputs is None else inputs, self.model.signals
        if (
            type(states) in PLAIN
            and type(inputs) in PLAIN
            and getattr(states, "size", 1) == self._n
        ):
            row = np.concatenate((states, inputs), axis=None, dtype=float)
            if len(row) == self._n + self._m and math.isfinite(sum(row.tolist())):
                return row
        parts = [_rows(states, signals.labels("states"), "states")]
        if self._m or np.size(inputs):
            parts.append(_rows(inputs, signals.labels("inputs"), "inputs"))
        if any(len(part) != 1 for part in parts):
            raise InputError(
                "`update` takes one row of states, and one of inputs if there are any."
            )
        return np.hstack(parts)[0]

    @property
    def state(self) -> Array | None:
        """z for the next row, as `Model.step` takes it. None until enough rows have come."""
        return self._runs[0, : self._size].copy() if self._filled >= self._fewest else None

    def forecast(self, inputs: Any = None, steps: int | None = None) -> tuple[Array, Array]:
        """The coming rows under the planned `inputs`, and half-widths about them: each (steps, n).

        In the long run the share `coverage` of such forecasts hold at all their steps, if the
        inputs that are then applied are the ones planned. Past `horizon` the widths are infinite.
        """
        if self._filled < self._fewest:
            raise InputError(f"A forecast needs {self._fewest} whole rows. Call `update` first.")
        planned = self._planned(inputs, steps)
        return self._run(self._runs[:1, : self._size], planned), self._band.half_widths(
            len(planned)
        )

    def _planned(self, inputs: Any, steps: int | None) -> Array:
        if steps is not None and not (0 <= steps < math.inf and steps == int(steps)):
            raise InputError(f"`steps` must be a whole number from 0, not {steps}.")
        if inputs is None:
            if self._m or steps is None:
                needed = "the planned `inputs`" if self._m else "`steps`"
                raise InputError(f"A forecast of this model needs {needed}.")
            return np.empty((int(steps), 0))
        if type(inputs) is not np.ndarray or inputs.shape[1:] != (self._m,):
            inputs = _rows(inputs, self.model.signals.labels("inputs"), "inputs")
        planned = np.array(inputs if steps is None else inputs[: int(steps)], float, order="C")
        if len(planned) < (steps or 0) or not math.isfinite(sum(planned.ravel().tolist())):
            raise InputError("`inputs` must have a row of numbers for each step, without NaN.")
        return planned

    @property
    def alarm(self) -> Alarm | None:
        """None, or the first claim that the rows so far have refuted. Rows count from 0."""
        self._alarm.weigh(self.rows)
        return self._alarm.raised

    def _memory(self) -> dict[str, Array]:
        arrays = {name: getattr(self._band, name) for name in ("ladder", "issued", "scores")}
        arrays |= {"runs": self._runs, "window": self._window, "errors": self._alarm.errors}
        return arrays | {watch.kind: watch.memory for watch in self._alarm.watches}

    def _description(self) -> dict[str, Any]:
        return {
            "model": _digest(self.model),
            "settings": [float(self.coverage), self.horizon],
            "counts": [self.rows, self._filled, self._whole, self._driven],
            "window_counts": self._alarm.window_counts,
            "alarm": self.alarm and self.alarm.model_dump(),
        }

    def save(self, path: Path | str) -> None:
        """Write what it remembers, for `model.live(saved=path)`. Pickling works too."""
        with archive.create(path, CONTENT, json.dumps(self._description())) as file:
            archive.store(file, archive.with_own_axes(self._memory()))

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (self.model, self._description(), self._memory())


def _rows(given: Any, names: Any, argument: str) -> Array:
    values = matching(given if np.ndim(given) else [given], names, argument)
    if values.ndim > 2:
        raise InputError(f"`{argument}` has the shape {values.shape}. Give (rows, signals).")
    return values


def _first_band(model: Contents) -> Band:
    """A file of format 1 has none of its own."""
    if model.band or model.half_widths is None:
        sizes = model.region.sizes[: model.dynamics.outputs]
        return model.band or uncalibrated_band(sizes, DENSE_RUNGS)
    return Band(np.maximum(model.half_widths, 1e-300), np.ones(len(model.half_widths)))


def _digest(model: Contents) -> str:
    arrays = (np.asarray(model.arrays[name], float) for name in sorted(model.arrays))
    claims = repr([claim.statement for claim in model.claims]).encode()
    return hashlib.sha256(claims + b"".join(array.tobytes() for array in arrays)).hexdigest()


def _restored(model: Contents, description: dict[str, Any], arrays: dict[str, Array]) -> Live:
    live = Live(model, *description["settings"])
    live.rows, live._filled, live._whole, live._driven = description["counts"]
    live._alarm.weighed, live._alarm.window_counts = live.rows, description["window_counts"]
    live._alarm.raised = description["alarm"] and Alarm(**description["alarm"])
    for name, values in live._memory().items():
        values[...] = arrays[name]
    return live


def read_live(model: Contents, path: Path | str) -> Live:
    description, arrays = archive.read(path, CONTENT)
    if description["model"] != _digest(model):
        raise InputError(f"{path} was saved beside another model. Load that one, or start afresh.")
    return _restored(model, description, arrays)
