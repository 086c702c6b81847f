import os

# Tests run side by side, one to a core.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("LOKY_MAX_CPU_COUNT", "1")

import numpy as np
import pytest
from hypothesis import settings

from dynsrm.sources.systems.pendulums import DoublePendulum

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture
def dataset_a():
    """Two trajectories of two steps in the plane, with known penalties."""
    return np.array([[[1, 0], [0.5, 0.5], [0, 0.5]], [[0, -1], [-0.5, 0], [0, 0]]])


@pytest.fixture(scope="session")
def swings():
    """100 trajectories of the double pendulum, as an array."""
    states = DoublePendulum(trajectories=100).load(7, "tests").states.reshape(100, 6, 4)
    states.flags.writeable = False
    return states
