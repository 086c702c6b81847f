"""What a job asks of a scheduler. Each retry doubles the memory and the time."""

import math
from dataclasses import dataclass

from dynsrm.data.sizes import Sizes
from dynsrm.families.base import Cost
from dynsrm.learn.training import Task

BASE_MEGABYTES = 1000
BASE_MINUTES = 10
# A cautious rate for one core.
OPERATIONS_PER_MINUTE = 1e11
OPERATIONS_PER_THREAD = 3e11
MOST_THREADS = 8
DATA_COPIES = 8


@dataclass(frozen=True)
class Request:
    cost: Cost
    data_values: float

    @classmethod
    def of(cls, sizes: Sizes, task: Task | None = None) -> "Request":
        """For one fit, or for a job that only passes over data of this size."""
        cost = task.cost(sizes) if task else Cost(1e5 * sizes.transitions, 0)
        return cls(
            cost, (sizes.transitions + sizes.trajectories) * (sizes.states + sizes.inputs + 4)
        )

    @property
    def threads(self) -> int:
        return min(MOST_THREADS, 1 + int(self.cost.operations / OPERATIONS_PER_THREAD))

    def megabytes(self, attempt: int) -> int:
        values = self.cost.values + DATA_COPIES * self.data_values
        return math.ceil(BASE_MEGABYTES + 8e-6 * values) * 2 ** (attempt - 1)

    def minutes(self, attempt: int) -> int:
        return math.ceil(BASE_MINUTES + self.cost.operations / OPERATIONS_PER_MINUTE) * 2 ** (
            attempt - 1
        )
