"""How bad the worst stretch of the known data was, so that its like raises no alarm.

That only raises the alarm's threshold, so it may look at any data.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dynsrm.bounds.change_detection import strongest_evidence
from dynsrm.claims.claim import Claim
from dynsrm.claims.kinds import Watched
from dynsrm.data.trajectories import Trajectories
from dynsrm.model.model import Model
from dynsrm.model.new_data import NewData

MOST_ROWS = 50_000


@np.errstate(over="ignore", invalid="ignore")
def with_bursts(model: Model, parts: Sequence[Trajectories]) -> Model:
    """With each claim's `burst` in the latest rows of the `parts`."""
    latest = (part.keep(np.arange(len(part.states))[::-1] < MOST_ROWS) for part in parts)
    known = [NewData(model, part) for part in latest]

    def measured(claim: Claim) -> Claim:
        if not isinstance(claim, Watched):
            return claim
        criterion = claim.running_criterion
        scores = (criterion.scores(k.observations(claim, criterion.unit).values) for k in known)
        burst = max(strongest_evidence(values, criterion.level) for values in scores)
        return claim.model_copy(update={"burst": round(burst, 1)})

    return replace(model, claims=tuple(map(measured, model.claims)))
