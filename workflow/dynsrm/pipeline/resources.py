"""What a job asks of a scheduler. Each retry doubles the memory and the time."""

import math
from dataclasses import dataclass
from typing import Any

from dynsrm.compute.memory import available_megabytes
from dynsrm.data.sizes import Sizes
from dynsrm.families.base import Cost
from dynsrm.learn.training import Task

BASE_MEGABYTES = 1000
BASE_MINUTES = 10
# A cautious rate for one core.
OPERATIONS_PER_MINUTE = 1e11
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
        return self.cost.threads

    def megabytes(self, attempt: int) -> int:
        values = self.cost.values + DATA_COPIES * self.data_values
        return math.ceil(BASE_MEGABYTES + 8e-6 * values) * 2 ** (attempt - 1)

    def minutes(self, attempt: int) -> int:
        return math.ceil(BASE_MINUTES + self.cost.operations / OPERATIONS_PER_MINUTE) * 2 ** (
            attempt - 1
        )


def limit_memory(workflow: Any) -> list[str]:
    """Act as `--resources mem_mb=…` on a local run that lacks it. A larger job then runs alone.

    This is an input function, of no files, because Snakemake chooses its executor only after it
    has read the Snakefile, and makes its scheduler before `onstart`.
    """
    local = workflow.is_main_process and workflow.local_exec
    if local and workflow.global_resources.get("mem_mb").value is None:
        workflow.register_resource("mem_mb", available_megabytes())
    return []
