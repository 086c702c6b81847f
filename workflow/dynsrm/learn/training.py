"""Fitting one class. Nothing here ever receives test data."""

import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import ThreadpoolController

from dynsrm.compute.devices import Device, acquire
from dynsrm.compute.programs import prefer_compiled
from dynsrm.config.fit_settings import Training
from dynsrm.data.dead_time import without_dead_time
from dynsrm.data.region import Region
from dynsrm.data.samples import Lags, Samples
from dynsrm.data.scaling import Scaling
from dynsrm.data.sizes import Sizes
from dynsrm.data.trajectories import Trajectories
from dynsrm.dynamics.predictions import step_losses
from dynsrm.errors import FitError
from dynsrm.families import AnyClass
from dynsrm.families.base import Cost, Problem
from dynsrm.learn.holdout import Holdout
from dynsrm.model.model import Model, load
from dynsrm.model.stress import blows_up
from dynsrm.model.validation import Validation, validate
from dynsrm.settings import Record, random_stream
from dynsrm.solvers.solution import Solution
from dynsrm.storage.atomic import write_text

SINGLE_THREAD_SAMPLES = 20_000
# A draft's training error is the mean over so many samples. No claim rests on it.
DRAFT_SAMPLES = 5000
MOST_VALUES = 2_000_000_000
LIBRARIES = ("dynsrm", "numpy", "scipy", "numba", "torch")


class Task(Record):
    """One fit. A `validated` one leaves the validation rows out, and is scored on them."""

    model_class: AnyClass
    training: Training
    validated: bool
    # Whether the family may spend less than its settings allow, since the winner is fitted again.
    draft: bool = False
    # Whether the fit is then put through trials that are harder than the training data.
    stressed: bool = False
    # Whether it is a default class. Numba then counts as loaded, and a hopeless fit may give up.
    proposed: bool = False

    def cost(self, sizes: Sizes) -> Cost:
        features = Lags(self.model_class.history, self.training.feedthrough).count(
            sizes.states, sizes.inputs
        )
        return self.model_class.cost(sizes.transitions, features, sizes.states)

    def wants_gpu(self, sizes: Sizes) -> bool:
        return self.training.device == "cuda" or (
            self.training.device == "auto" and self.cost(sizes).gpu
        )


class Outcome(Record):
    """How a fit went. A failed one has its reason in `status`, and nothing else."""

    task: Task
    status: str
    seconds: float | None = None
    # The `horizon` setting, or its default for these data.
    horizon: int = 1
    gap: float | None = None
    train_error: float | None = None
    validation: Validation | None = None
    # On the validation rows, whether or not the fit saw them. Infinite if it diverged there.
    check_error: float = 0.0
    # Of a class that holds nothing out: the factor by which seeing all rows may have shrunk its
    # errors. `validation` is enlarged by it.
    optimism: float | None = None
    # Whether it was `stressed`, and blew up.
    fragile: bool = False
    # The device and the libraries that made the fit.
    made_with: dict[str, str] = {}


@dataclass(frozen=True)
class Candidate:
    """A fitted class, or a failed one, which has no model."""

    outcome: Outcome
    model: Model | None

    def save(self, path: Path) -> None:
        """Write the model beside `path`, then the outcome, which marks the fit as finished."""
        if self.model:
            self.model.save(path.with_name("model.nc"))
        write_text(path, self.outcome.model_dump_json())

    @classmethod
    def load(cls, path: Path) -> "Candidate":
        outcome = Outcome.model_validate_json(path.read_bytes())
        failed = outcome.train_error is None
        return cls(outcome, None if failed else load(path.with_name("model.nc")))


def train_class(task: Task, train: Trajectories | Holdout) -> Candidate:
    """Fit the task's class. One that cannot be fitted gives a failed candidate, not an error."""
    holdout = train if isinstance(train, Holdout) else Holdout(train, task.training.seed)
    try:
        with prefer_compiled(task.proposed):
            return _train(task, holdout)
    except (FitError, np.linalg.LinAlgError) as error:
        return Candidate(Outcome(task=task, status=f"failed: {error}"), None)


def _train(task: Task, holdout: Holdout) -> Candidate:
    model_class, training = task.model_class, task.training
    train, sizes = holdout.train, holdout.sizes
    if (cost := task.cost(sizes)).values > MOST_VALUES:
        raise FitError(
            f"it would hold {8e-9 * cost.values:,.0f} GB, past the limit of "
            f"{8e-9 * MOST_VALUES:.0f} GB. Lower its `history` or its size, or thin the "
            "data with `every`."
        )
    sees_all = model_class.holds_nothing_out(sizes)
    part = holdout.fitted_part(task.validated and not sees_all)
    samples = Samples(part, Lags(model_class.history, training.feedthrough))
    if not len(samples.rows):
        raise FitError(f"no trajectory is longer than its `history` of {model_class.history} rows.")
    seen, scaling = model_class.view(part)
    delays = () if seen.signals.bridged else model_class.delays(seen, training.feedthrough)
    seen = without_dead_time(seen, delays) if delays else seen
    viewed = samples if seen is part else Samples(seen, samples.lags)
    if not len(viewed.rows):
        raise FitError("no trajectory is longer than its `history` and the dead time together.")
    if part.signals.bridged and not model_class.continuous:
        viewed = _for_a_map(viewed)
    with acquire(training.device, cost.gpu) as device:
        solution, seconds = _solve(task, viewed, scaling, device, sizes.warmup(training.warmup))

    model = Model(
        model_class,
        solution.value,
        scaling,
        train.signals,
        training.feedthrough,
        training.state_bound,
        Region.of(part),
        warmup=max(sizes.warmup(training.warmup), model_class.history)
        + (0 if training.warmup else max(delays, default=0)),
        delays=delays,
    )
    samples = samples.thinned(DRAFT_SAMPLES) if task.draft else samples
    train_error = float(samples.weights @ step_losses(model.dynamics, samples, training.loss))
    if not np.isfinite(train_error):
        raise FitError("its predictions overflow on the training data.")
    horizon = sizes.horizon(training.horizon, training.warmup)
    try:
        check = validate(model, train, holdout.held, training.loss, horizon)
    except FitError:
        if task.validated:
            raise
        check = None
    optimism = float(np.exp(model_class.description(solution.value))) if sees_all else None
    check = check.enlarged(optimism) if check and optimism else check
    outcome = Outcome(
        task=task,
        optimism=optimism,
        status=solution.status,
        seconds=seconds,
        horizon=horizon,
        gap=solution.gap,
        train_error=train_error,
        validation=check if task.validated else None,
        check_error=check.error if check else 0.0,
        fragile=task.stressed and blows_up(model, train, sizes.trial_steps(training.horizon)),
        made_with={"device": device.name or "cpu", "python": sys.version.split()[0]}
        | {name: sys.modules[name].__version__ for name in LIBRARIES if sys.modules.get(name)},
    )
    return Candidate(outcome, model)


def _for_a_map(samples: Samples) -> Samples:
    """A map takes whole rows, one period apart."""
    cure = "Use a class in continuous time: `equations`, or `sparse` with `form: field`."
    if samples.data.signals.uneven:
        raise FitError(f"it steps by one period, and the times are uneven. {cure}")
    whole = Samples(samples.data.in_pieces, samples.lags)
    if not len(whole.rows):
        raise FitError(f"it needs consecutive rows in which every state is read. {cure}")
    return whole


def _solve(
    task: Task, samples: Samples, scaling: Scaling, device: Device, warmup: int
) -> tuple[Solution, float]:
    model_class = task.model_class
    lags = Lags(model_class.map_history, task.training.feedthrough)
    unchanged = scaling.is_identity and lags == samples.lags
    problem = Problem(
        samples if unchanged else Samples(scaling.apply(samples.data), lags),
        task.training.loss.in_units_of(scaling.typical(samples.outputs)),
        # Seeded by the class's own settings, so that its place in the list changes nothing.
        random_stream(task.training.seed, model_class.model_dump_json(exclude={"dead_time"})),
        scaling,
        device,
        warmup,
        task.draft,
        task.proposed,
    )
    model_class.import_solver(samples)
    # Threads do not pay on small data. And where SciPy's wheel brings a BLAS of its own, its
    # threads only spin against NumPy's.
    pools = ThreadpoolController()
    if len(samples.rows) > SINGLE_THREAD_SAMPLES:
        pools = pools.select(
            filepath=[p["filepath"] for p in pools.info() if "scipy.libs" in p["filepath"]]
        )
    with pools.limit(limits=1), np.errstate(all="ignore"):
        start = time.perf_counter()
        return model_class.fit(problem), time.perf_counter() - start
