"""Two simple models that the selected one should beat."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from dynsrm.config.fit_settings import Training
from dynsrm.data.scaling import Scaling
from dynsrm.data.trajectories import Trajectories
from dynsrm.families.linear import Linear
from dynsrm.families.sparse.sparse import Sparse
from dynsrm.learn.training import Task, train_class
from dynsrm.model.model import Model

# A linear model has settled long before this many numbers.
MOST_VALUES = 400_000


def persistence(model: Model, train: Trajectories) -> Model:
    """Predicts no change."""
    n = model.dynamics.outputs
    parameters = {"matrix": np.eye(n, n + train.inputs.shape[1]), "intercept": np.zeros(n)}
    unscaled = Linear(scale=False), parameters, Scaling.none(train)
    signals = model.signals.model_copy(update={"angles": {}})
    return Model(*unscaled, signals, False, None, model.region, model.warmup)


def best_linear(figures: Iterable[tuple[Model | None, float | None]]) -> tuple[Model, float] | None:
    """Of models and their errors, the linear one with the least."""
    linear = [(m, e) for m, e in figures if m and m.model_class.is_linear and e is not None]
    return min(linear, key=lambda pair: pair[1], default=None)


def linear(model: Model, train: Trajectories, training: Training) -> Model | None:
    """A linear model with the same history."""
    signals = train.states.shape[1] + train.inputs.shape[1]
    rows = max(MOST_VALUES // signals, 30 * signals * model.history)
    training = training.model_copy(update={"device": "cpu"})
    model_class = (
        Sparse(form="field", degree=1, history=model.history)
        if train.signals.bridged
        else Linear(history=model.history, dead_time=bool(model.delays))
    )
    task = Task(model_class=model_class, training=training, validated=False, draft=True)
    fitted = train_class(task, train.keep(np.arange(len(train.states)) < rows)).model
    return replace(fitted, warmup=model.warmup) if fitted else None
