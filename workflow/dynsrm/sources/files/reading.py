"""The keys of `data` that say how to read a file."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from dynsrm.settings import Count, Index, Positive, Real, Settings


def _column(given: Any) -> Any:
    if (
        isinstance(given, bool)
        or not isinstance(given, str | int)
        or (isinstance(given, int) and given < 0)
    ):
        raise ValueError(
            f"should be a column's name, in quotes, or its position from 0, not {given!r}."
        )
    return given


def as_list(given: Any) -> Any:
    return given if isinstance(given, list | tuple | None) else [given]


Column = Annotated[int | str, BeforeValidator(_column)]
Columns = Annotated[tuple[Column, ...] | None, BeforeValidator(as_list)]


class Reading(Settings):
    states: Columns = None
    """The signals to predict: names, or positions from 0. Default, for an array: its other
    channels."""
    inputs: Columns = None
    """The columns that drive the states, such as commands and measured disturbances."""
    trajectory: Column | None = None
    """The column that names each trajectory."""
    group: Column | None = None
    """The column of subjects, days or rigs. Trajectories that share a label, in any of the files,
    are one unit of independence."""
    time: Column | None = None
    """The column of each row's [time](files.md#time), which may be uneven."""
    rows: tuple[Index, Index] | None = None
    """`[first, end]` of each file's data rows, from 0, the end excluded, before `every`."""
    every: Count = 1
    """Keep every k-th state, and average the inputs in between."""
    variable: str | None = None
    """The matrix or cell array whose channels `states` picks."""
    time_axis: Annotated[Index, Field(le=2)] | None = None
    """The axis of that variable along which time runs. Default: the longer one."""
    sheet: Column | None = None
    """A workbook's sheet. Default: the only one with numbers."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where the file leaves it open."""
    missing: Annotated[tuple[Real, ...] | None, BeforeValidator(as_list)] = None
    """Numbers that mark a lost sample. Any other stray -9999 or the like is an error, unless this
    is `[]`."""
    readings: Annotated[tuple[Real, ...], BeforeValidator(as_list)] = ()
    """Numbers such as 9999 that are true readings."""
    time_format: str | None = None
    """The form of the dates, as for `strptime`, where the file leaves it open."""
    dt: Positive | None = None
    """The time between rows, where no column gives it."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.rows and self.rows[1] < self.rows[0] + 2:
            raise ValueError("`rows` is [first, end), and must hold at least two rows.")
        if self.states == ():
            raise ValueError("`states` is empty. Name at least one column.")
        return self

    @property
    def names(self) -> list[str]:
        """The columns that are asked for by name."""
        columns = (
            *(self.states or ()),
            *(self.inputs or ()),
            self.time,
            self.trajectory,
            self.group,
        )
        return [column for column in columns if isinstance(column, str)]
