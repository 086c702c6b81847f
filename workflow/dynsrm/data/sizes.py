"""The size of the training data, and the defaults that follow from it."""

import numpy as np

from dynsrm.data.angles import lifted, unwrapped, wrap_warnings
from dynsrm.data.autocorrelation import autocorrelations
from dynsrm.data.dead_time import find_dead_times
from dynsrm.data.instability import growth_rate
from dynsrm.data.interpolation import interpolated
from dynsrm.data.oversampling import oversampling
from dynsrm.data.trajectories import Trajectories
from dynsrm.settings import Record

LONGEST_WARMUP = 50
LONGEST_HORIZON = 100
LONGEST_DRIVEN_HORIZON = 2000
SHORTEST_MEMORY = 5
# Histories and hidden states span a delay of so many rows, and a smooth start can pass for one.
SHORT_DELAY = 2
FORGOTTEN = 0.3
LONGER = 3


class Sizes(Record):
    """All that the default hierarchy and a job's resources depend on."""

    trajectories: int
    transitions: int
    typical_length: int
    states: int
    inputs: int
    # Steps over which a free run is still informative.
    memory: int
    # Whether an input has a dead time. Only `survey` looks for one.
    delayed: bool = False
    # The stride at which the states are still smooth. Only `survey` looks for it.
    oversampling: int = 1
    # What the user should hear before any training. Only `survey` looks for it.
    warnings: list[str] = []
    # The steps in which a clearly unstable system multiplies an error by e.
    growth_time: int | None = None
    # Whether runs bridge missing readings; and then the sizes that maps see, if they see any.
    bridged: bool = False
    whole_rows: "Sizes | None" = None
    # The usual number of rows from one reading of the rarest state to the next.
    spacing: int = 1

    @classmethod
    def of(cls, data: Trajectories) -> "Sizes":
        bridged = data.signals.bridged
        pieces = data.in_pieces
        for_maps = bridged and not data.signals.uneven and pieces.transitions
        readings = (~np.isnan(data.states)).sum(axis=0).min() if bridged else len(data.states)
        growth = 0 if bridged else growth_rate(unwrapped(data))
        growth_time = max(round(1 / growth), 1) if growth else None
        return cls(
            bridged=bridged,
            whole_rows=cls.of(pieces) if for_maps else None,
            spacing=round(len(data.states) / max(readings, 1)),
            trajectories=len(data),
            transitions=data.transitions,
            typical_length=data.typical_length,
            states=data.states.shape[1],
            inputs=data.inputs.shape[1],
            memory=_memory(data, growth_time),
            growth_time=growth_time,
        )

    @classmethod
    def survey(cls, data: Trajectories) -> "Sizes":
        """With what takes longer to find, and what only the default hierarchy needs."""
        found: dict[str, object] = {"warnings": wrap_warnings(data)}
        if not data.signals.bridged:
            seen = lifted(data)
            found["delayed"] = max(find_dead_times(seen), default=0) > SHORT_DELAY
            found["oversampling"] = oversampling(seen)
        return cls.of(data).model_copy(update=found)

    def strided(self) -> "Sizes":
        """Of every `oversampling`-th row."""
        names = ("transitions", "typical_length")
        return self.model_copy(update={k: getattr(self, k) // self.oversampling for k in names})

    def warmup(self, given: int | None) -> int:
        every_state_read = min(3 * self.spacing - 2, self.typical_length // 3)
        return given or max(min(self.typical_length // 10, LONGEST_WARMUP), every_state_read, 1)

    def horizon(self, given: int | None, warmup: int | None) -> int:
        return given or min(max(self.typical_length - self.warmup(warmup), 1), self.memory)

    def trial_steps(self, horizon: int | None) -> int:
        """The length of runs that outlast those in use, yet leave an unstable plant finite."""
        steps = horizon or self.typical_length
        return LONGER * min(steps, self.growth_time or steps)


def _memory(data: Trajectories, growth_time: int | None) -> int:
    """Without inputs, all free runs are equally wrong once the states forget their start."""
    if data.signals.inputs:
        # Replayed inputs do not hold an unstable plant, as its controller did.
        return int(np.clip(growth_time or np.inf, SHORTEST_MEMORY, LONGEST_DRIVEN_HORIZON))
    data = interpolated(lifted(data))
    rows = np.flatnonzero(data.measured)[:4000]
    correlations = autocorrelations(data.states[rows, :8], LONGEST_HORIZON, data.age[rows])
    remembered = np.flatnonzero((np.abs(correlations) > FORGOTTEN).any(axis=1))
    return int(np.clip(2 * (remembered.max(initial=0) + 1), SHORTEST_MEMORY, LONGEST_HORIZON))
