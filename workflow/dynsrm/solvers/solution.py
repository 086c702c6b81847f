"""What every solver returns."""

from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

T = TypeVar("T")
U = TypeVar("U")

# optimal: a convex problem, solved to a proven or measured accuracy.
# converged: progress stopped, at a point that need not be the global optimum.
# step limit: the solver was still improving when its steps ran out.
Status = Literal["optimal", "converged", "step limit"]


@dataclass(frozen=True)
class Solution(Generic[T]):
    """A solver's answer and how it ended. `gap` bounds the distance from the optimal objective."""

    value: T
    objective: float
    status: Status
    steps: int
    gap: float | None = None

    def with_value(self, value: U) -> "Solution[U]":
        """The same ending, with the answer in another form."""
        return Solution(value, self.objective, self.status, self.steps, self.gap)
