"""The base of all settings, their value types, and readable validation errors."""

import hashlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from difflib import get_close_matches
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from dynsrm.errors import InputError

MOST_ERRORS_SHOWN = 5


def _number(value: Any) -> Any:
    """Read `1e-5`, which YAML 1.1 leaves as text, and refuse `true`, which Python counts as 1."""
    if isinstance(value, bool):
        raise ValueError("should be a number, not true or false")
    if isinstance(value, str) and not value.isdigit():
        with suppress(ValueError):
            return float(value)
    return value


Real = Annotated[float, BeforeValidator(_number)]
Integer = Annotated[int, BeforeValidator(_number)]
Positive = Annotated[Real, Field(gt=0)]
NonNegative = Annotated[Real, Field(ge=0)]
Count = Annotated[Integer, Field(ge=1)]
Index = Annotated[Integer, Field(ge=0)]


def choices(wrong: object, known: Iterable[str]) -> str:
    """The cure for an unknown name: its nearest known one, or else all of them."""
    names = list(known)
    close = get_close_matches(str(wrong).lower(), names, n=1)
    return f"Did you mean `{close[0]}`?" if close else f"Choose from: {', '.join(names)}."


class Settings(BaseModel):
    """Frozen settings that refuse unknown keys."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        defer_build=True,
        hide_input_in_errors=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key `{key}`. {choices(key, cls.model_fields)}")
        return given


class Record(BaseModel):
    """A frozen result that passes between jobs as JSON."""

    model_config = ConfigDict(frozen=True, defer_build=True, ser_json_inf_nan="constants")


S = TypeVar("S", bound=BaseModel)


def parse(kind: type[S], given: Any, place: str = "") -> S:
    """Validate `given`, or raise an `InputError` with a line for each wrong key under `place`."""
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        lines = [_explain(fault, place) for fault in error.errors()[:MOST_ERRORS_SHOWN]]
        raise InputError("\n".join(lines)) from None


def _explain(fault: Mapping[str, Any], place: str) -> str:
    for part in fault["loc"]:
        place += f"[{part}]" if isinstance(part, int) else f".{part}"
    if fault["type"] == "missing":
        message = "is required. Add it."
    elif fault["type"] == "value_error":
        message = str(fault["ctx"]["error"])
        # A nested message starts with its own key, which is already the end of the place.
        key = str(fault["loc"][-1]) if fault["loc"] else None
        if key and message.startswith((f"{key}.", f"{key}[", f"{key}:")):
            stem = place.removesuffix(key).lstrip(".")
            return "\n".join(stem + line for line in message.splitlines())
    elif fault["type"] == "model_type":
        message = f"should be a mapping of keys to values, not {fault['input']!r:.60}."
    elif fault["type"] in ("tuple_type", "too_short", "too_long"):
        length = fault.get("ctx", {}).get("max_length", "one or more")
        message = f"should be a list of {length} values, not {fault['input']!r:.60}."
    else:
        message = f"{fault['msg'].removeprefix('Input ')}, not {fault['input']!r:.60}."
    return f"{place.lstrip('.')}: {message}" if place else message


def pick(registry: Mapping[str, type[S]], key: str, given: Any, place: str = "") -> S:
    """Validate `given` as the kind of settings that its `key` names."""
    if not isinstance(given, Mapping) or key not in given:
        raise InputError(f"{place}: needs a `{key}` key. Choose from: {', '.join(registry)}.")
    name = given[key]
    if not isinstance(name, str) or name not in registry:
        raise InputError(f"{place}.{key}: {name!r} is unknown. {choices(name, registry)}")
    return parse(registry[name], given, place)


def random_stream(seed: int, purpose: str) -> np.random.Generator:
    """A generator that is independent of those for other seeds or purposes."""
    return np.random.default_rng([seed, *hashlib.sha256(purpose.encode()).digest()])
