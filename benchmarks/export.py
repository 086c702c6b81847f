"""Exported models: equality with `simulate`, the C's speed and size, and MPC on learned models.

python benchmarks/export.py [equality] [tank] [pendulum] [hidden] [--seeds 3]
"""

import argparse
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import casadi as ca
import numpy as np
from measure import ROOT

import dynsrm

LINEAR = [{"family": "linear", "history": [1, 2, 4]}, {"family": "linear_state_space"}]
QUIET = {
    "print_time": False,
    "ipopt": {"print_level": 0, "sb": "yes", "tol": 1e-6, "max_iter": 100},
}
TIMER = """
#include <stdio.h>
#include <time.h>
#include "plant.h"
int main(void) {
    double z[] = {%s}, u[] = {%s}, next[PLANT_STATE_SIZE];
    long calls = 0;
    for (; clock() < CLOCKS_PER_SEC / 5; calls += 1000)
        for (int i = 0; i < 1000; i++) plant_step(z, u, next);
    printf("%%g", (double)clock() / CLOCKS_PER_SEC / calls);
}
"""


@dataclass(frozen=True)
class Plant:
    """Its sensors read the `measured` states. Each trial holds random inputs for `hold` rows."""

    slope: Callable[[Any, Any], list[Any]]
    period: float
    measured: list[int]
    noise: float
    limits: tuple[float, float]
    starts: tuple[list[float], list[float]]
    trials: int
    rows: int
    hold: int
    # The task: from `first`, follow the `references` at a `cost` of (y, u, reference) a row.
    first: list[float]
    rest: float
    references: np.ndarray
    cost: Callable[[Any, Any, Any], Any]
    horizon: int
    settings: dict[str, Any] = field(default_factory=dict)

    def functions(self) -> tuple[ca.Function, ca.Function]:
        """The true step, by RK4, and the true output."""
        x, u = ca.SX.sym("x", len(self.first)), ca.SX.sym("u")
        slope = ca.Function("slope", [x, u], [ca.vertcat(*self.slope(x, u))])
        following = ca.simpleRK(slope, 4)(x, u, self.period)
        return ca.Function("step", [x, u], [following]), ca.Function(
            "y", [x, u], [x[self.measured]]
        )

    def read(self, rng, states: np.ndarray) -> np.ndarray:
        values = states[..., self.measured]
        values = values + self.noise * rng.normal(size=values.shape)
        if "angles" in self.settings:
            values[..., 0] = (values[..., 0] + np.pi) % (2 * np.pi) - np.pi
        return values

    def record(self, rng) -> tuple[np.ndarray, np.ndarray]:
        inputs = rng.uniform(*self.limits, (self.trials, self.rows // self.hold)).repeat(
            self.hold, 1
        )
        run, firsts = (
            self.functions()[0].mapaccum(self.rows - 1),
            rng.uniform(*self.starts, (self.trials, len(self.first))),
        )
        states = [
            np.vstack([x, run(x, u[None, :-1]).full().T])
            for x, u in zip(firsts, inputs, strict=True)
        ]
        return self.read(rng, np.array(states)), inputs[..., None]


PLANTS = {
    "tank": Plant(
        slope=lambda x, u: [0.9 * u - 0.4 * ca.sqrt(x[0])],
        period=2,
        measured=[0],
        noise=0.05,
        limits=(0.5, 4),
        starts=([5], [60]),
        trials=60,
        rows=25,
        hold=5,
        first=[20.25],
        rest=2,
        references=np.repeat([30, 45, 12], 30),
        cost=lambda y, u, r: (y[0] - r) ** 2 + 0.1 * u**2,
        horizon=10,
    ),
    # The torque is half of what would hold it level, so it has to swing.
    "pendulum": Plant(
        slope=lambda x, u: [x[1], u - 9.81 * ca.sin(x[0]) - 0.1 * x[1]],
        period=0.1,
        measured=[0, 1],
        noise=0.02,
        limits=(-5, 5),
        starts=([-np.pi, -6], [np.pi, 6]),
        trials=60,
        rows=24,
        hold=3,
        first=[0, 0],
        rest=0,
        references=np.full(60, np.pi),
        cost=lambda y, u, r: 1 - ca.cos(y[0] - r) + 0.005 * y[1] ** 2 + 0.002 * u**2,
        horizon=25,
        settings={"angles": 0},
    ),
    # Two tanks in a row, of which only the lower is measured, in one recording.
    "hidden": Plant(
        slope=lambda x, u: [0.9 * u - 0.4 * ca.sqrt(x[0]), 0.4 * (ca.sqrt(x[0]) - ca.sqrt(x[1]))],
        period=4,
        measured=[1],
        noise=0.2,
        limits=(0.5, 4),
        starts=([10, 10], [40, 40]),
        trials=1,
        rows=1500,
        hold=10,
        first=[20.25, 20.25],
        rest=2,
        references=np.repeat([30, 45, 12], 40),
        cost=lambda y, u, r: (y[0] - r) ** 2 + 0.1 * u**2,
        horizon=15,
    ),
}


def closed_loop(plant: Plant, model: dynsrm.Model | None, seed: int) -> tuple[float, float]:
    """The true plant's cost under MPC, and its last row's. No model: the true equations and state."""
    true_step, true_output = plant.functions()
    step, output = model.casadi() if model else (true_step, true_output)
    z, reference = ca.MX.sym("z", step.size1_in(0)), ca.MX.sym("reference")
    plan, state, cost = ca.MX.sym("plan", plant.horizon), z, 0
    for u in ca.vertsplit(plan):
        state = step(state, u)
        cost += plant.cost(output(state, u), u, reference)
    solver = ca.nlpsol("mpc", "ipopt", {"x": plan, "p": ca.vertcat(z, reference), "f": cost}, QUIET)

    rng, x, costs = np.random.default_rng([seed, 1]), np.array(plant.first, float), []
    if live := model and model.live():
        for _ in range(model.warmup):
            live.update(plant.read(rng, x), plant.rest)
    guess = np.full(plant.horizon, plant.rest + 1.0)
    for wanted in plant.references:
        given = np.append(live.state if live else x, wanted)
        best = (
            solver(x0=guess, p=given, lbx=plant.limits[0], ubx=plant.limits[1])["x"].full().ravel()
        )
        u, guess = best[0], np.append(best[1:], best[-1])
        if live:
            live.update(plant.read(rng, x), u)
        x = true_step(x, u).full().ravel()
        costs.append(float(plant.cost(x[plant.measured], u, wanted)))
    return sum(costs), costs[-1]


def speed_and_size(model: dynsrm.Model, z: np.ndarray, u: np.ndarray) -> str:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model.export(folder / "plant.c")
        (folder / "timer.c").write_text(TIMER % tuple(", ".join(map(str, v)) for v in (z, u)))
        script = "cc -std=c99 -O2 plant.c timer.c -lm && ./a.out && cc -std=c99 -Os -fstack-usage -c plant.c && size plant.o"
        words = subprocess.check_output(script, shell=True, cwd=folder, text=True).split()
        stack = max(int(line.split()[1]) for line in (folder / "plant.su").read_text().splitlines())
    model.step(z, u)
    start = time.process_time()
    for _ in range(20_000):
        model.step(z, u)
    python, c = (time.process_time() - start) / 20_000, float(words[0])
    return f"step {c * 1e9:.0f} ns in C, {python * 1e9:.0f} ns in Python, {python / c:.0f}×; {int(words[-3]):,} bytes, and {stack:,} of stack"


def control(name: str, seeds: int) -> None:
    plant = PLANTS[name]
    ideal, last = closed_loop(plant, None, 0)
    print(f"{name}, true equations: cost {ideal:.4g}, in the last row {last:.2g}")
    for seed in range(seeds):
        states, inputs = plant.record(np.random.default_rng(seed))
        for kind, classes in {"default": {}, "linear": {"classes": LINEAR}}.items():
            model = dynsrm.identify(
                states, inputs, dt=plant.period, **plant.settings, **classes
            ).model
            cost, last = closed_loop(plant, model, seed)
            print(
                f"{name}, seed {seed}, {kind}: cost {cost / ideal - 1:+.2%}, in the last row {last:.2g}, {model.model_class.label}"
            )
            if not classes:
                z = model.initial_state(states[0, :20], inputs[0, :20])
                print(f"    {speed_and_size(model, z, inputs[0, 20])}", flush=True)


def equality() -> None:
    sys.path.append(str(ROOT))
    from tests.model.export import cases

    misses = []
    for name in cases.MAKERS:
        with tempfile.TemporaryDirectory() as folder:
            in_files = [miss(name, Path(folder)) for miss in (cases.miss_of_c, cases.miss_of_fmu)]
        misses.append([*in_files, cases.miss_of_casadi(name)])
    c, fmu, casadi = np.max(misses, axis=0)
    print(f"{len(misses)} models, 1,000 steps: C {c:.1e}, FMU {fmu:.1e}, CasADi {casadi:.1e}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["equality", *PLANTS])
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for part in arguments.parts:
        equality() if part == "equality" else control(part, arguments.seeds)
