"""A fitted class's Rademacher penalty, in the units of the user's loss."""

import math
from dataclasses import dataclass

from dynsrm.bounds.rademacher import Ball, Design, KernelBall
from dynsrm.config.study import Study
from dynsrm.data.dead_time import without_dead_time
from dynsrm.data.samples import Samples
from dynsrm.data.trajectories import Trajectories
from dynsrm.errors import InputError
from dynsrm.model.model import Model
from dynsrm.settings import random_stream

# The Monte Carlo penalty costs N² for each step, and holds N signs for each draw.
MOST_MONTE_CARLO_TRAJECTORIES = 20_000


@dataclass(frozen=True)
class Complexity:
    """A model's ball, the samples that it was fitted to, and the loss's Lipschitz constant."""

    ball: Ball
    design: Design
    lipschitz: float

    @classmethod
    def of(cls, model: Model, fitted: Trajectories, study: Study) -> "Complexity | None":
        """None where the family has no penalty. Under `scale`, the scaling is taken as given."""
        ball, n = model.model_class.ball(model.arrays), len(model.signals.states)
        # The penalty is for the family's own outputs, and an angle is a function of two of them.
        if ball is None or model.signals.angles:
            return None
        samples = Samples(
            model.scaling.apply(without_dead_time(fitted.in_pieces, model.delays)), model.lags
        )
        lipschitz = study.loss.lipschitz(n, study.state_bound or math.inf)
        stretch = float(model.scaling.spread[:n].max())
        return cls(ball, Design(samples.features, samples.trajectory), lipschitz * stretch)

    def monte_carlo(self, study: Study, failure: float) -> float | None:
        """Theorem 2's penalty, where it is asked for and the supremum has a closed form."""
        if study.penalty != "monte_carlo" or not isinstance(self.ball, KernelBall):
            return None
        if self.design.count > MOST_MONTE_CARLO_TRAJECTORIES:
            raise InputError(
                f"`penalty: monte_carlo` takes at most {MOST_MONTE_CARLO_TRAJECTORIES:,} "
                "trajectories. Use `penalty: theorem`."
            )
        shape = (self.design.count, study.sign_draws)
        signs = random_stream(study.seed, "signs").choice([-1.0, 1.0], shape)
        return self.lipschitz * self.ball.monte_carlo_penalty(self.design, signs, failure)

    def penalty(self, study: Study, classes: int) -> float | None:
        """The r of `srm_error`. None where the loss has no Lipschitz constant."""
        if math.isinf(self.lipschitz):
            return None
        sampled = self.monte_carlo(study, monte_carlo_failure(study, classes))
        return self.lipschitz * self.ball.paper_penalty(self.design) if sampled is None else sampled


def monte_carlo_failure(study: Study, classes: int) -> float:
    """Each class's share of the half of the failure probability that sampling signs may use."""
    return (1 - study.confidence) / (2 * classes)
