"""The keys of `data` that say how to read a file."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from dynsrm.settings import Count, Index, Positive, Settings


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
    inputs: Columns = None
    trajectory: Column | None = None
    time: Column | None = None
    rows: tuple[Index, Index] | None = None
    every: Count = 1
    variable: str | None = None
    time_axis: Annotated[Index, Field(le=2)] | None = None
    sheet: Column | None = None
    decimal: Literal[".", ","] | None = None
    time_format: str | None = None
    # The time between rows, where no column gives it.
    dt: Positive | None = None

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
        columns = (*(self.states or ()), *(self.inputs or ()), self.time, self.trajectory)
        return [column for column in columns if isinstance(column, str)]
