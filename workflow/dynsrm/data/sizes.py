"""The size of the training data, and the defaults that follow from it."""

from dynsrm.data.trajectories import Trajectories
from dynsrm.settings import Record

LONGEST_WARMUP = 50
LONGEST_HORIZON = 100


class Sizes(Record):
    """All that the default hierarchy and a job's resources depend on."""

    trajectories: int
    transitions: int
    typical_length: int
    states: int
    inputs: int

    @classmethod
    def of(cls, data: Trajectories) -> "Sizes":
        return cls(
            trajectories=len(data),
            transitions=data.transitions,
            typical_length=data.typical_length,
            states=data.states.shape[1],
            inputs=data.inputs.shape[1],
        )

    def warmup(self, given: int | None) -> int:
        return given or min(max(self.typical_length // 10, 1), LONGEST_WARMUP)

    def horizon(self, given: int | None, warmup: int | None) -> int:
        return given or min(max(self.typical_length - self.warmup(warmup), 1), LONGEST_HORIZON)
