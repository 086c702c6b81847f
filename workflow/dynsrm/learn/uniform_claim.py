"""The bound of Stamouli et al. on the selected model's risk, from the training data alone."""

from dynsrm.bounds.rademacher import grid_index
from dynsrm.bounds.uniform import oracle_term, selected_term
from dynsrm.claims.claim import Claim, Withheld, at_most, percent
from dynsrm.claims.kinds import Uniform
from dynsrm.config.study import Study
from dynsrm.data.origin import Origin
from dynsrm.data.trajectories import Trajectories, why_altered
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
    if model_class.scale:
        return Withheld(kind=KIND, reason="The selected class learns its `scale` from the data.")
    # Once their ends are set aside, trajectories are not drawn as new ones are.
    if not (train.independent or (origin.independent and (train.lengths == origin.rows).all())):
        return Withheld(kind=KIND, reason=f"It needs independent trajectories. {train.dependence}")
    if train.unit_count < len(train):
        return Withheld(kind=KIND, reason="It needs one trajectory in each group.")
    if reason := why_altered(train):
        return Withheld(kind=KIND, reason=reason)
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
    statement = (
        f"With probability at least {percent(study.confidence)}, the expected mean one-step "
        f"{study.loss.name} loss on a new trajectory is at most {at_most(value)}. This assumes "
        f"that it and the {count:,} training trajectories are drawn independently in the same "
        f"way, that no state's norm can pass {study.state_bound:g}, and that the classes were "
        "listed before the data were seen."
    )
    if value >= largest:
        statement += f" The bound is vacuous: this loss cannot pass {at_most(largest)} anyway."
    return Uniform(
        value=value,
        confidence=study.confidence,
        vacuous=value >= largest,
        statement=statement,
        train_error=train_error,
        penalty=penalty,
        confidence_term=term,
        oracle_term=oracle_term(largest, count, failure, classes, grid),
    )


def _grid(size: int | None, index: int) -> int:
    """One over a norm's share of the failure. With no cap the q-th gets 1/(q(q+1))."""
    return size or index * (index + 1)
