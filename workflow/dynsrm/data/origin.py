"""Where trajectories come from: the `data` key of an experiment."""

from abc import abstractmethod
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BeforeValidator

from dynsrm.data.trajectories import Trajectories
from dynsrm.settings import Index, Record, Settings

MOST_VALUES = 500_000_000

Independence = Literal["auto", True, False]
GlitchPolicy = Literal["remove", "keep"]
AngleNames = Annotated[
    tuple[Index | str, ...],
    BeforeValidator(
        lambda given: () if given is None else np.ravel(np.array(given, object)).tolist()
    ),
]


class Truth(Record):
    """A simulated x⁺ = σ(Θx) + noise. The noise's level is estimated unless it is `known_noise`."""

    theta: list[list[float]]
    slope: float
    known_noise: float | None


class Origin(Record):
    """What is known of trajectories before looking at them."""

    declared: Independence = "auto"
    glitches: GlitchPolicy = "remove"
    simulated: bool = False
    # Of each simulated trajectory.
    rows: int | None = None
    # Whether Gaussian noise takes the states past any bound, now and then.
    unbounded: bool = False
    # Whether the states are known to carry measurement noise.
    noisy: bool = False
    truth: Truth | None = None
    # That of the test data, if they have a source of their own.
    test: "Origin | None" = None

    @property
    def independent(self) -> bool:
        """Whether the trajectories are independent by construction, however few they are."""
        return self.simulated and self.declared is not False

    @property
    def unvouched(self) -> bool:
        """Whether only the data themselves can speak for their independence."""
        return self.declared == "auto" and not self.simulated

    @property
    def may_have_glitches(self) -> bool:
        return self.glitches == "remove" and not self.simulated

    def with_test(self, test: "Origin | None") -> "Origin":
        return self.model_copy(
            update={"unbounded": self.unbounded or bool(test and test.unbounded), "test": test}
        )


class Preparation(Record):
    """All that decides the training data, beside their source."""

    seed: int
    test_share: float
    state_bound: float | None


class Source(Settings):
    """A simulator or a set of files."""

    independent: Independence = "auto"
    """Whether the trajectories are [separate trials](claims.md#independence)."""
    glitches: GlitchPolicy = "remove"
    """Whether to take [glitches](files.md#glitches) out of measured training data."""
    angles: AngleNames = ()
    """The states that [wrap](files.md#angles), by name or by position among the states."""

    @abstractmethod
    def load(self, seed: int, purpose: str) -> Trajectories:
        """The trajectories. A simulator draws from a separate stream for each `purpose`."""

    def located(self, folder: Path) -> Self:
        """With paths made absolute, taking relative ones from `folder`."""
        return self

    def anonymous(self) -> Self:
        """Without the folders of its files, which neither rerun a job nor enter the results."""
        return self

    def files(self) -> list[Path]:
        """The user's files whose contents decide the trajectories."""
        return []

    def estimated_values(self) -> float:
        """Roughly how many numbers loading takes, before it is done."""
        return sum(path.stat().st_size for path in self.files()) / 4

    def shares_rows_with(self, other: "Source") -> Path | None:
        """A file of which both sources read the same rows."""
        return None

    def origin(self, seed: int) -> Origin:
        return Origin(declared=self.independent, glitches=self.glitches)
