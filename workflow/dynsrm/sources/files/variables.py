"""Named arrays as a table: which one holds the trajectories, and where its time runs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.user_arrays import with_rows
from dynsrm.errors import InputError
from dynsrm.settings import choices
from dynsrm.sources.files.records import records_table
from dynsrm.sources.files.table import Table


class SeveralArrays(InputError):
    """It is open which array holds the trajectories."""

    def __init__(self, message: str, largest: str) -> None:
        super().__init__(message)
        self.largest = largest


def _cells(value: Any) -> list[Array]:
    """A variable as one matrix or vector for each trajectory, or as none if it holds no signal."""
    if isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
        items = list(value.ravel() if isinstance(value, np.ndarray) else value)
        cells = [cell for item in items for cell in _cells(item)]
        return cells if len(cells) >= len(items) else []
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "fiubmMc" or value.size < 2:
        return []
    return [value] if value.ndim <= 2 else list(value) if value.ndim == 3 else []


def _batch(path: Path, name: str, value: Any, time_axis: int | None, variable: str | None) -> Any:
    """Three axes as (trajectories, time, signals). With time first, MATLAB puts the trials last."""
    if getattr(value, "ndim", 0) != 3:
        return value
    # With the signals in the middle, time may be at either end.
    first, middle, last = value.shape
    if time_axis is None and middle < first and middle <= last and variable in (name, None):
        raise InputError(
            f'{path}: "{name}" has the shape {value.shape}. Set `time_axis` to 0 for (time, '
            "signals, trajectories), to 1 for (trajectories, time, signals), or to 2 for "
            "(trajectories, signals, time)."
        )
    axis = 1 + (value.shape[2] > value.shape[1]) if time_axis is None else time_axis
    return value.transpose([(2, 0, 1), (0, 1, 2), (0, 2, 1)][axis])


def _time_axis(value: Any, cells: list[Array], given: int | None) -> int:
    """Of a cell: the axis whose length varies, or else the longer."""
    if getattr(value, "ndim", 0) == 3:
        return 0
    shapes = np.array([cell.shape for cell in cells if cell.ndim == 2] or [(1, 0)])
    varying = np.ptp(shapes, axis=0) > 0
    return given if given is not None else int(np.argmax(varying if varying.any() else shapes[0]))


def array_table(
    path: Path,
    arrays: Mapping[str, Any],
    wanted: Sequence[str],
    variable: str | None,
    time_axis: int | None,
) -> Table:
    """The channels of one variable, then those of the others that have its trajectories' lengths.

    A vector's column has its name, and a matrix's are `name[0]`, `name[1]` and so on.
    """
    if table := records_table(path, arrays, wanted, variable):
        return table
    arrays = {
        name: _batch(path, name, value, time_axis, variable) for name, value in arrays.items()
    }
    signals = {name: cells for name, value in arrays.items() if (cells := _cells(value))}
    main = variable or _main_variable(path, signals, wanted)
    if main not in signals:
        raise InputError(f'{path} has no array "{main}". {choices(main, signals)}')
    axis = _time_axis(arrays[main], signals[main], time_axis)
    if axis not in (0, 1):
        raise InputError(f'{path}: `time_axis` cannot be {time_axis} for "{main}". Correct it.')
    lengths = [cell.shape[axis if cell.ndim == 2 else 0] for cell in signals[main]]

    headings, columns, own = [], [], 0
    others = [name for name in arrays if name not in signals]
    first = [main] if variable or signals[main][0].ndim > 1 else []
    for name in dict.fromkeys([*first, *signals]):
        matrix = _stacked(signals[name], lengths, axis)
        if matrix is None and name == main:
            raise InputError(
                f'{path}: the cells of "{main}" differ in their channels. Check `time_axis`.'
            )
        if matrix is None:
            others.append(name)
        else:
            headings += (
                [name] if matrix.shape[1] == 1 else [f"{name}[{i}]" for i in range(matrix.shape[1])]
            )
            columns += list(matrix.T)
            own = own or len(columns)
    defaults = {"states": list(range(own))} if variable or own == len(columns) else {}
    return Table(
        path, headings, columns, lengths=np.array(lengths), defaults=defaults, others=others
    )


def _main_variable(path: Path, signals: Mapping[str, list[Array]], wanted: Sequence[str]) -> str:
    for name in wanted:
        for known in signals:
            if known.casefold() == name.partition("[")[0].strip().casefold():
                return known
    if not signals:
        raise InputError(f"{path} holds no array of numbers with one to three axes. Save one.")
    sizes = {name: sum(cell.size for cell in cells) for name, cells in signals.items()}
    largest = max(sizes, key=lambda name: sizes[name])
    vectors = all(cell.ndim == 1 for cells in signals.values() for cell in cells)
    if not (vectors or len(signals) == 1):
        raise SeveralArrays(
            f"{path} holds the arrays {list(signals)}. Choose one with `variable`.", largest
        )
    return largest


def _stacked(cells: list[Array], lengths: list[int], axis: int) -> Array | None:
    """(rows, channels), or None if the cells do not have these lengths."""
    if len(cells) == 1 < len(lengths) and set(lengths) == {cells[0].size}:
        cells = cells * len(lengths)  # One time vector for all trajectories.
    if len(cells) != len(lengths):
        return None
    matrices = []
    for cell, length in zip(cells, lengths, strict=True):
        matrix = cell[:, None] if cell.ndim == 1 else cell.T if axis else cell
        matrix = matrix if len(matrix) in (length, length - 1) else matrix.T
        # The last input acts on nothing, and is often left out.
        matrices.append(with_rows(matrix, length) if len(matrix) == length - 1 else matrix)
    if [len(m) for m in matrices] != lengths or len({m.shape[1] for m in matrices}) > 1:
        return None
    return np.concatenate(matrices)
