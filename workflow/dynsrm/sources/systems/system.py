"""What all simulated systems share."""

from abc import abstractmethod
from typing import ClassVar, Self

import numpy as np
from pydantic import model_validator

from dynsrm.compute.arrays import Array
from dynsrm.compute.integration import runge_kutta
from dynsrm.data.origin import MOST_VALUES, Origin, Source
from dynsrm.data.signals import Signals
from dynsrm.data.trajectories import Trajectories
from dynsrm.errors import InputError
from dynsrm.settings import Count, NonNegative, Positive, random_stream

BLOWN_UP = 1e12


class System(Source):
    """A simulator of independent trajectories."""

    system: str
    trajectories: Count = 140
    """How many trajectories are simulated."""
    steps: Count = 5
    """How many steps each trajectory takes after its start."""
    noise: NonNegative = 0.0
    """The measurement noise's standard deviation."""

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        self._check_size(1)
        return self

    def _check_size(self, signals: int) -> None:
        if self.trajectories * (self.steps + 1) * signals > MOST_VALUES:
            raise InputError(
                f"{self.trajectories:,} trajectories of {self.steps:,} steps are more than the "
                f"limit of {MOST_VALUES:,} numbers. Lower `trajectories` or `steps`."
            )

    @abstractmethod
    def simulate(self, rng: np.random.Generator, seed: int) -> Trajectories:
        """Trajectories as they are before measurement.

        `rng` differs between training and test data. What they share must come from `seed`.
        """

    def estimated_values(self) -> float:
        return self.trajectories * (self.steps + 1) * 6

    def origin(self, seed: int) -> Origin:
        noisy = self.noise > 0
        return Origin(
            declared=self.independent,
            simulated=True,
            rows=self.steps + 1,
            unbounded=noisy,
            noisy=noisy,
        )

    def load(self, seed: int, purpose: str) -> Trajectories:
        rng = random_stream(seed, purpose)
        with np.errstate(over="ignore", invalid="ignore"):
            data = self.simulate(rng, seed)
        sound = (data.states.max(axis=1) < BLOWN_UP) & (data.states.min(axis=1) > -BLOWN_UP)
        if not sound.all():
            row = np.argmin(sound)
            raise InputError(
                f"The simulation of `{self.system}` blew up: trajectory {data.owner[row]} passes "
                f"{BLOWN_UP:g}, or is not a number, at step {data.time[row]}. Make the system "
                "stable, or simulate fewer `steps`."
            )
        if self.noise:
            data.states[:] += self.noise * rng.standard_normal(data.states.shape)
        return data


class Flow(System):
    """An autonomous differential equation, sampled every `dt`."""

    dt: Positive = 0.05
    """The time between two rows."""

    units: ClassVar[dict[str, str]]
    longest_step: ClassVar[float] = 0.005
    most_substeps: ClassVar[int] = 10**7

    @model_validator(mode="after")
    def _ends_in_time(self) -> Self:
        self._check_size(len(self.units))
        if self.steps * self.dt > self.most_substeps * self.longest_step:
            limit = self.most_substeps * self.longest_step
            raise ValueError(f"`steps` × `dt` is beyond the limit of {limit:g} s. Lower either.")
        return self

    @abstractmethod
    def field(self, states: Array) -> Array:
        """The time derivative of (components, trajectories) `states`."""

    @abstractmethod
    def starts(self, rng: np.random.Generator) -> Array:
        """Random (trajectories, components) first states."""

    def step(self, states: Array) -> Array:
        """(trajectories, components) `states`, one sampling period later."""
        return runge_kutta(self.field, np.ascontiguousarray(states.T), self.dt, self.longest_step).T

    def simulate(self, rng: np.random.Generator, seed: int) -> Trajectories:
        states = np.empty((self.trajectories, self.steps + 1, len(self.units)))
        states[:, 0] = self.starts(rng)
        for time in range(self.steps):
            states[:, time + 1] = self.step(states[:, time])
        units = {name: unit for name, unit in self.units.items() if unit}
        signals = Signals(states=tuple(self.units), units=units, period=self.dt, time_unit="s")
        return Trajectories.from_batch(states, states[..., :0], signals)
