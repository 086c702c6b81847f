"""The bound of Stamouli et al. on the selected model's risk, from the training data alone."""

import numpy as np

from dynsrm.bounds.rademacher import grid_index
from dynsrm.bounds.uniform import oracle_term, selected_term
from dynsrm.claims.claim import Claim, Withheld, at_most, percent
from dynsrm.claims.kinds import Uniform
from dynsrm.claims.population import Population, one_per_unit
from dynsrm.config.study import Study
from dynsrm.data.origin import Origin
from dynsrm.data.samples import Samples
from dynsrm.data.trajectories import Trajectories, why_altered
from dynsrm.dynamics.predictions import step_losses
from dynsrm.learn.learning import Learned
from dynsrm.learn.penalties import Complexity, monte_carlo_failure

KIND = "uniform"


def uniform_claim(
    learned: Learned, train: Trajectories, study: Study, origin: Origin
) -> Claim | Withheld:
    """Training error + penalty + a confidence term that covers every class and every norm."""
    model, train_error = learned.model, learned.final.outcome.train_error
    model_class = model.model_class
    if reason := study.why_unbounded(origin):
        return Withheld(kind=KIND, reason=reason)
    if study.classes is None:
        return Withheld(kind=KIND, reason="It needs `classes`, listed before the data are seen.")
    if learned.final.outcome.task.validated:
        return Withheld(kind=KIND, reason="The model was not fitted to all the training data.")
    if train.signals.angles:
        return Withheld(kind=KIND, reason="It does not cover `angles`.")
    if train.signals.bridged:
        return Withheld(kind=KIND, reason="It needs even times, and every state read in each row.")
    if model_class.scale:
        return Withheld(kind=KIND, reason="The selected class learns its `scale` from the data.")
    if model_class.dead_time:
        return Withheld(kind=KIND, reason="The selected class learns its dead time from the data.")
    # Once their ends are set aside, trajectories are not drawn as new ones are.
    if not (train.independent or (origin.independent and (train.lengths == origin.rows).all())):
        return Withheld(kind=KIND, reason=f"It needs independent trajectories. {train.dependence}")
    if reason := why_altered(train):
        return Withheld(kind=KIND, reason=reason)
    if train.unit_count < len(train):
        # The bound holds for every model of the class at once, so also for one fitted to more.
        eligible = np.unique(train.owner[Samples(train, model.lags).rows])
        chosen = eligible[one_per_unit(train, eligible, study.seed)]
        train = train.keep(np.isin(train.owner, chosen))
        samples = Samples(train, model.lags)
        train_error = float(samples.weights @ step_losses(model.dynamics, samples, study.loss))
    if (complexity := Complexity.of(model, train, study)) is None:
        return Withheld(kind=KIND, reason=f"The {model_class.family} family has no penalty.")
    assert study.state_bound is not None and train_error is not None

    ball, count, classes = complexity.ball, complexity.design.count, len(study.classes)
    largest = study.loss.largest(model.dynamics.outputs, study.state_bound)
    failure, cap = 1 - study.confidence, model_class.cap
    penalty = complexity.monte_carlo(study, monte_carlo_failure(study, classes))
    grid = _grid(grid_index(cap) if cap else None, grid_index(ball.norm))
    if penalty is not None:
        term = selected_term(largest, count, failure / 2, classes * grid)
    else:
        penalty = complexity.lipschitz * ball.tight_penalty(complexity.design)
        balls = classes * _grid(ball.tight_grid(cap) if cap else None, ball.tight_index())
        term = selected_term(largest, count, failure, balls, ball.tight_is_random)

    value = train_error + penalty + term
    population, too_wide = Population.of(train, count), model.why_too_wide(value, study.loss)
    statement = (
        f"With probability at least {percent(study.confidence)}, the expected mean one-step "
        f"{study.loss.name} loss on a new trajectory is at most {at_most(value)}. "
        f"{population.assumption('training')} It also assumes that no state's norm can pass "
        f"{study.state_bound:g}, and that the classes were listed before the data were seen."
    )
    if value >= largest:
        statement += f" The bound is vacuous: this loss cannot pass {at_most(largest)} anyway."
    else:
        statement += too_wide
    return Uniform(
        **dict(population),
        loss=study.loss,
        value=value,
        confidence=study.confidence,
        vacuous=value >= largest or bool(too_wide),
        statement=statement,
        train_error=train_error,
        penalty=penalty,
        confidence_term=term,
        oracle_term=oracle_term(largest, count, failure, classes, grid),
    )


def _grid(size: int | None, index: int) -> int:
    """One over a norm's share of the failure. With no cap the q-th gets 1/(q(q+1))."""
    return size or index * (index + 1)
