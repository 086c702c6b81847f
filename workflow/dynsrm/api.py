"""The workflow's stages, in one process."""

import inspect
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic import PositiveInt

from dynsrm.assessment.certificate import certify_learned
from dynsrm.assessment.scoring import score_classes
from dynsrm.certification.conditions import ClaimSettings
from dynsrm.certification.function_model import function_model
from dynsrm.certification.unseen_data import certify_unseen
from dynsrm.config.descriptions import keyword_help
from dynsrm.config.experiment import Experiment
from dynsrm.config.study import Study
from dynsrm.data.angles import with_angles, wrap_warnings
from dynsrm.data.origin import AngleNames, GlitchPolicy, Independence, Origin, Source
from dynsrm.data.preparation import prepare_data, prepare_test_data
from dynsrm.data.sizes import Sizes
from dynsrm.data.trajectories import Trajectories
from dynsrm.data.user_arrays import from_arrays
from dynsrm.errors import InputError
from dynsrm.learn.hierarchy import hierarchy
from dynsrm.learn.learning import learn
from dynsrm.model.model import Model
from dynsrm.report.certificate_result import CertificateResult
from dynsrm.report.result import Result
from dynsrm.settings import Positive, parse
from dynsrm.sources.loading import Loading


class _Call(Study):
    """A study, with the keys of `data` that apply to arrays."""

    independent: Independence = "auto"
    """Whether the trajectories are [separate trials](claims.md#independence)."""
    glitches: GlitchPolicy = "remove"
    """What becomes of [glitches](files.md#glitches) in the training data."""
    angles: AngleNames = ()
    """The states that [wrap](files.md#angles), by name or by position."""
    dt: Positive | None = None
    """The time between rows."""
    cores: PositiveInt | None = None
    """How many cores train classes side by side. By default all that this process may use."""


_ABOUT_TRAINING = {
    *("classes", "select", "penalty", "sign_draws", "effort", "device"),
    *("assume_glm", "feedthrough", "cores"),
}


def identify(
    states: Any,
    inputs: Any = None,
    *,
    time: Any = None,
    groups: Any = None,
    test_data: Any = None,
    **settings: Any,
) -> Result:
    """Train a hierarchy of classes, select one, and certify it.

    states
        The measured signals: a (trajectories, time, n) array, one (time, n) trajectory, or a list
        of those. Data frames lend their column names, and NaN marks a missing value.
    inputs
        The signals that drive them, in the same form. `inputs[t]` acts between `states[t]` and
        `states[t + 1]`.
    time
        Each row's time: a (time,) array for each trajectory, or one for them all. It may be uneven.
    groups
        A label for each trajectory, such as its subject or its day. Trajectories that share one
        count as one independent trial.
    test_data
        States that only test the model, or a mapping with `states`, `inputs`, `time` and `groups`.

    It returns a `Result`, and raises `InputError` on bad input. Its settings, with their defaults:
    """
    call = parse(_Call, settings)
    train, test, origin = _prepared(states, inputs, time, groups, test_data, call)
    return _identify_prepared(train, test, call, origin, call.cores)


identify.__doc__ = f"{inspect.getdoc(identify)}\n\n{keyword_help(_Call)}"


def certify(
    model: Any,
    states: Any,
    inputs: Any = None,
    *,
    time: Any = None,
    groups: Any = None,
    test_data: Any = None,
    **settings: Any,
) -> CertificateResult:
    """Certify a model that was made elsewhere, on data that it has never seen.

    `model` is a dynsrm model; or a function f(x, u), or f(x), from a (batch, n) array of states and
    a (batch, m) one of inputs to the next states; or a torch module of that kind. The data and the
    settings are those of `identify`, less the settings about training. Here `test_share` is 0.75:
    the rest shapes the caps and the tube. With `test_data`, all of `states` does.
    """
    for key in settings.keys() & _ABOUT_TRAINING:
        raise InputError(f"`{key}` is about training, and `certify` trains nothing. Remove it.")
    own = (
        {"state_bound": model.state_bound, "warmup": model.warmup}
        if isinstance(model, Model)
        else {}
    )
    call = parse(_Call, {"test_share": 0.75} | own | settings)
    shaping, test, origin = _prepared(states, inputs, time, groups, test_data, call)
    if not len(test):
        raise InputError("A `test_share` of 0 leaves no data to certify the model on. Raise it.")
    if isinstance(model, Model):
        shaping, test = (model.accepted(part, "`states`") for part in (shaping, test))
    else:
        model = function_model(model, shaping, warmup=1)
    warmup = max(call.warmup or 1, model.history)
    model = replace(model, state_bound=call.state_bound, warmup=warmup)
    terms = ClaimSettings(
        confidence=call.confidence,
        loss=call.loss,
        horizon=Sizes.of(shaping).horizon(call.horizon, warmup),
        seed=call.seed,
        why_unbounded=call.why_unbounded(origin),
        horizon_is_given=call.horizon is not None,
    )
    return CertificateResult(*certify_unseen(model, shaping, test, terms, origin), test)


def _prepared(
    states: Any, inputs: Any, time: Any, groups: Any, test_data: Any, call: _Call
) -> tuple[Trajectories, Trajectories, Origin]:
    origin = Origin(declared=call.independent, glitches=call.glitches)
    preparation = call.preparation(own_test_data=test_data is not None)
    data = with_angles(from_arrays(states, inputs, call.dt, groups, time), call.angles)
    train, test = prepare_data(data, preparation, origin)
    if test_data is not None:
        given = test_data if isinstance(test_data, Mapping) else {"states": test_data}
        if "states" not in given or set(given) - {"states", "inputs", "time", "groups"}:
            raise InputError(
                "`test_data` takes the keys `states`, `inputs`, `time` and `groups`, and no others."
            )
        test = prepare_test_data(from_arrays(**given), train, preparation, origin)
    return train, test, origin


def identify_source(source: Source, test_source: Source | None = None, **settings: Any) -> Result:
    """An experiment of a config, without the workflow."""
    experiment = parse(Experiment, {"data": source, "test_data": test_source, **settings})
    preparation = experiment.preparation(test_source is not None)
    train, test = Loading(source=source, preparation=preparation).training_data()
    if test_source:
        test = Loading(source=test_source, preparation=preparation).test_data(train)
    return _identify_prepared(train, test, experiment, experiment.origin)


def _identify_prepared(
    train: Trajectories, test: Trajectories, study: Study, origin: Origin, cores: int | None = None
) -> Result:
    """The stages after the data's. `learn` is handed no test data, and its result is frozen."""
    for text in wrap_warnings(train):
        warnings.warn(text, stacklevel=3)
    learned = learn(
        hierarchy(study, Sizes.survey(train) if study.classes is None else Sizes.of(train)),
        train,
        study,
        cores,
    )
    scores = score_classes(learned, train, test, study)
    return Result(
        study, train, test, learned, scores, certify_learned(learned, train, test, study, origin)
    )
