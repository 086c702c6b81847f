"""A user's own Python function as a system."""

import inspect
import runpy
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, JsonValue, model_validator

from dynsrm.compute.arrays import Array
from dynsrm.data.signals import numbered
from dynsrm.data.trajectories import Trajectories
from dynsrm.errors import InputError
from dynsrm.settings import Index, Positive, Real, Settings, choices
from dynsrm.sources.systems.system import System
from dynsrm.storage.imports import import_closure


class Box(Settings):
    """First states are uniform between `low` and `high`."""

    low: tuple[Real, ...]
    high: tuple[Real, ...]

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if not self.low or len(self.low) != len(self.high) or np.less(self.high, self.low).any():
            raise ValueError("`low` and `high` need a number for each state, with low ≤ high.")
        return self


class UserSystem(System):
    """`file.py:function`, which maps one state to the next.

    The function may also name `u`, `dt`, `rng` and the keys of `arguments`. First states come
    from `start`, or else from the file's function `start(rng)`.
    """

    dt: Positive | None = None
    """The time between two rows."""
    start: Box | None = None
    """`{low: [...], high: [...]}`, a box of uniform first states."""
    inputs: Index = 0
    """The number of white Gaussian inputs."""
    input_std: Positive = 1.0
    """The standard deviation of the random inputs."""
    arguments: dict[str, JsonValue] = Field(default_factory=dict)
    """Keyword arguments of the function, and of `start` if it names them."""
    reads: tuple[str, ...] = ()
    """Data files that the function reads, so that editing them reruns it."""

    @model_validator(mode="after")
    def _names_a_function(self) -> Self:
        if not self.system.rpartition(".py:")[2].isidentifier():
            raise ValueError("`system` must name a file and a function, as in `my_system.py:step`.")
        if taken := sorted(set(self.arguments) & {"u", "dt", "rng"}):
            raise ValueError(f"dynsrm itself passes `{taken[0]}`. Remove it from `arguments`.")
        return self

    @property
    def path(self) -> Path:
        return Path(self.system.rpartition(":")[0])

    def located(self, folder: Path) -> Self:
        reads = tuple(str(folder / name) for name in self.reads)
        found = self.model_copy(update={"system": str(folder / self.system), "reads": reads})
        for path in (found.path, *map(Path, reads)):
            if not path.is_file():
                raise InputError(f"{path} does not exist. Paths are relative to the config file.")
        return found

    def anonymous(self) -> Self:
        return self.model_copy(
            update={
                "system": Path(self.system).name,
                "reads": tuple(Path(r).name for r in self.reads),
            }
        )

    def files(self) -> list[Path]:
        return [*import_closure([self.path], self.path.parent), *map(Path, self.reads)]

    def simulate(self, rng: np.random.Generator, seed: int) -> Trajectories:
        with self._running():
            names = runpy.run_path(str(self.path))
            step = self._function(names, self.system.rpartition(":")[2])
            # Code that draws from NumPy's global generator gets a stream of its own, too.
            np.random.seed(rng.integers(2**32))  # noqa: NPY002
            self._require_taken(step, names.get("start"))
            starts = self._starts(names, rng)
            self._check_size(starts.shape[1] + self.inputs)
            states = np.empty((self.trajectories, self.steps + 1, starts.shape[1]))
            states[:, 0] = starts
            inputs = self.input_std * rng.standard_normal((*states.shape[:2], self.inputs))
            extras = self._extras(step, rng)
            for run, controls in zip(states, inputs, strict=True):
                for time in range(self.steps):
                    given = {"u": controls[time].copy()} if self.inputs else {}
                    following = np.ravel(step(run[time].copy(), **given, **extras))
                    if following.shape != run[time].shape or following.dtype.kind not in "fiu":
                        raise InputError(
                            f"{self.system} returned {following!r:.80}. It must return the next "
                            f"state, {len(run[time])} real numbers."
                        )
                    run[time + 1] = following
        return Trajectories.from_batch(
            states, inputs, numbered(starts.shape[1], self.inputs, self.dt)
        )

    def _function(self, names: dict[str, Any], name: str, cure: str = "") -> Callable[..., Any]:
        if not callable(names.get(name)):
            raise InputError(f"{self.path} defines no function `{name}`. Define it{cure}.")
        return names[name]

    def _starts(self, names: dict[str, Any], rng: np.random.Generator) -> Array:
        if self.start:
            return rng.uniform(
                self.start.low, self.start.high, (self.trajectories, len(self.start.low))
            )
        cure = " as `start(rng)`, or give `start: {low: [...], high: [...]}` under `data`"
        draw = self._function(names, "start", cure)
        given = self._arguments_of(draw)
        return np.array([np.ravel(draw(rng, **given)) for _ in range(self.trajectories)], float)

    def _arguments_of(self, function: Callable[..., Any]) -> dict[str, Any]:
        """Copies, so that a function that changes one leaves the settings as they are."""
        named = inspect.signature(function).parameters
        any_name = any(p.kind is p.VAR_KEYWORD for p in named.values())
        return {k: deepcopy(v) for k, v in self.arguments.items() if any_name or k in named}

    def _require_taken(self, *functions: Any) -> None:
        used = functions[:1] if self.start else list(filter(callable, functions))
        for name in sorted(set(self.arguments).difference(*map(self._arguments_of, used))):
            named = list(inspect.signature(functions[0]).parameters)[1:]
            raise InputError(
                f"{self.system} has no argument `{name}`, which `arguments` gives. "
                + (choices(name, named) if named else "Add it to the function.")
            )

    def _extras(self, step: Callable[..., Any], rng: np.random.Generator) -> dict[str, Any]:
        offered = {"dt": self.dt, "rng": rng}
        wanted = inspect.signature(step).parameters
        ours = {key: value for key, value in offered.items() if key in wanted and value is not None}
        return ours | self._arguments_of(step)

    @contextmanager
    def _running(self) -> Iterator[None]:
        """Let the file import its neighbours, and report its failures by their line."""
        sys.path.insert(0, str(self.path.parent))
        try:
            yield
        except InputError:
            raise
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [f", line {f.lineno}" for f in frames if f.filename == str(self.path)]
            raise InputError(
                f"{self.path}{lines[-1] if lines else ''}: {type(error).__name__}: {error}. The "
                "function takes the state, and may name `u` (with `inputs`), `dt`, `rng` and the "
                "keys of `arguments`."
            ) from None
        finally:
            sys.path.remove(str(self.path.parent))
