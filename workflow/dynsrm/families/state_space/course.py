"""The stretches of data on which a network trains, stage by stage."""

from dataclasses import dataclass

from dynsrm.data.segments import Segments, cut_segments
from dynsrm.families.linear_state_space.order_search import Runs

POLISHED_STEPS = 5000
# The readings that the race and the search fit, for each parameter.
HEAT_VALUES, SEARCH_VALUES = 16, 50


@dataclass(frozen=True)
class Course:
    """Ever more data: for the `heats` of the race, the `search`, and the polish on the `whole`."""

    heats: Segments
    search: Segments
    whole: Segments

    @classmethod
    def to(cls, whole: Segments, runs: Runs, parameters: int, brief: bool) -> "Course":
        """A stage that would add little data has those of the next. A `brief` search adds none."""
        data, n, stages = runs.data, runs.data.states.shape[1], [whole]
        for values in (
            (HEAT_VALUES if brief else SEARCH_VALUES) * parameters,
            HEAT_VALUES * parameters,
        ):
            later = stages[-1]
            if 1.5 * values >= later.states.size and len(stages) > 1:
                stages.append(later)
                continue
            own = runs.segments(
                values if 1.5 * values < later.states.size else later.states.size + n * len(data)
            )
            stages.append(later if own.same_rows(later) else own)
        return cls(*stages[::-1])


def longest_runs(runs: Runs, values: int) -> Segments:
    """With about that many readings. A free start can hide a slow unstable mode in a short run."""
    data, rows = runs.data, values // runs.data.states.shape[1]
    driven = data.inputs.size and runs.radius == 1
    steps = max(runs.steps, POLISHED_STEPS) if driven else runs.steps
    return cut_segments(data, runs.feedthrough, min(steps, max(rows // 4, runs.steps)), rows + 1)
