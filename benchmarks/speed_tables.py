"""The data that the speed benchmarks share, and the measuring and printing of a row."""

import sys
import threading
import tracemalloc
from pathlib import Path

import numpy as np
import psutil
from measure import cpu_timed

SIZES = (1000, 10_000, 100_000)
DYNSRM = Path(sys.executable).with_name("dynsrm")
CLASSES = {
    "linear": {},
    "glm": {"link": "leaky_relu"},
    "gaussian_kernel": {"gamma": 0.02, "centres": 300},
    "polynomial_kernel": {"centres": 300},
    "relu_net": {"width": 16},
    "sparse": {"degree": 2},
    "adaptive_kernel": {},
    "state_space": {"order": 2, "width": 4, "restarts": 1, "iterations": 30},
}
# The number of states, and the rows of a trajectory; None is one trajectory.
SHAPES = {"1 state": (1, None), "50 states": (50, 101), "2-step trajectories": (3, 3)}


def system(transitions: int, states: int, rows: int | None) -> tuple[np.ndarray, np.ndarray]:
    """x⁺ = tanh(Ax + Bu) + noise, on which nothing was tuned."""
    rng, rows = np.random.default_rng(0), rows or transitions + 1
    a, b = (
        0.7 * np.linalg.qr(rng.normal(size=(states, states)))[0],
        rng.normal(size=(1, states)) / 2,
    )
    u = rng.normal(size=(transitions // (rows - 1), rows, 1))
    x = 0.01 * rng.normal(size=(*u.shape[:2], states))
    x[:, 0] *= 50
    for time in range(1, rows):
        x[:, time] += np.tanh(x[:, time - 1] @ a + u[:, time - 1] @ b)
    return x, u


def measured(call) -> tuple:
    """The result, the seconds, and the megabytes that the call added at its peak."""
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.01):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch).start()
    try:
        return *cpu_timed(call), (max(sizes) - sizes[0]) / 2**20
    finally:
        done.set()


def allocated(call, repeats: int = 1) -> tuple:
    """The result, the least seconds, and the megabytes that the call allocates at its peak.

    The process's size would hide the reuse of freed memory, so a further call is traced.
    """
    result, seconds = cpu_timed(call, repeats)
    tracemalloc.start()
    try:
        call()
        return result, seconds, tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()


def row(name: str, cells: list[tuple[float, float]], floor: str, floor_seconds: float) -> None:
    """One cell for each size. The floor is for the last."""
    growth = f"; grows {cells[-1][0] / cells[-2][0]:.1f}×" if len(cells) > 1 else ""
    if len(cells) > 1 and cells[-2][1] > 0:
        growth += f" in time, {cells[-1][1] / cells[-2][1]:.1f}× in memory"
    times = " / ".join(f"{seconds:.3g}" for seconds, _ in cells)
    print(
        f"{name:58} {times} s, {cells[-1][1]:.0f} MB{growth}; {cells[-1][0] / floor_seconds:.3g}× {floor}",
        flush=True,
    )
