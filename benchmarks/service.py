"""The tube on one recording, and a model in service, on simulated plants.

Usage: python benchmarks/service.py [tube] [recovery] [alarm] [damping] [difficulty] [speed]
"""

import sys
import time
import timeit
import warnings

import numpy as np
from measure import ROOT
from scipy.signal import lfilter

import dynsrm

LINEAR = {"family": "linear"}
SINES = {"family": "sparse", "form": "field", "degree": 1, "trigonometric": True}
POLE, NOISE, DRAWS = 0.8, 0.1, 1000


def spreads(kind: str, rng, rows: int) -> np.ndarray:
    """The noise's size at each row. A switching plant triples it for spells of 500 rows or so."""
    if kind != "switching":
        return np.full(rows, NOISE)
    return NOISE * (1 + 2 * (np.cumsum(rng.random(rows) < 1 / 500) % 2))


def draws(kind: str, rng, shape) -> np.ndarray:
    return rng.standard_t(3, shape) if kind == "heavy-tailed" else rng.normal(size=shape)


def plant(inputs: np.ndarray, noise: np.ndarray, gain=1.0) -> np.ndarray:
    return lfilter([0, 1], [1, -POLE], gain * inputs + noise)


def tube() -> None:
    """The true exit rate takes each window's real start, inputs and noise level, and new noise."""
    for kind in ("steady", "heavy-tailed", "switching"):
        for rows, count in ((2000, DRAWS), (20_000, 100)):
            found = np.array([_one_tube(kind, rows, seed) for seed in range(count)])
            certified, true, ratio = found.T
            print(
                f"{kind}, {rows:,} rows: false in {(true > certified).sum()} of {count}; exit rate "
                f"certified {np.median(certified):.1%} (at most {certified.max():.1%}), true "
                f"{np.median(true):.1%}; {np.median(ratio):.2f}× the true 95% tube; at most 5% "
                f"within 1.5× in {((certified <= 0.05) & (ratio <= 1.5)).sum()}"
            )


def _one_tube(kind: str, rows: int, seed: int) -> tuple[float, float, float]:
    rng = np.random.default_rng(seed)
    inputs, sizes = rng.normal(size=rows), spreads(kind, rng, rows)
    states = plant(inputs, sizes * draws(kind, rng, rows))
    result = dynsrm.identify(states, inputs, classes=LINEAR, glitches="keep")
    model, widths = result.model, result.model.tube()[:, 0]
    claim = next(c for c in result.certificates if c["kind"] == "sequential_tube")
    origins = rows - len(result.test.states) + claim["warmup"] - 1
    at = origins + len(widths) * np.arange(claim["windows"])[:, None] + np.arange(len(widths) + 1)
    runs = model.simulate(states[at[:, :1], None], inputs[at][..., None])[:, 1:, 0]
    pushes = inputs[at] + sizes[at] * draws(kind, rng, (200, *at.shape))
    decay = states[at[:, :1]] * POLE ** np.arange(at.shape[1])
    worst = (abs((plant(pushes, 0) + decay)[..., 1:] - runs) / widths).max(axis=-1)
    return claim["exit_rate"], (worst > 1).mean(), 1 / np.quantile(worst, 0.95)


def learned(seed: int, kind: str = "steady", rows: int = 4000):
    rng = np.random.default_rng(seed)
    inputs = rng.normal(size=rows)
    states = plant(inputs, spreads(kind, rng, rows) * draws(kind, rng, rows))
    return dynsrm.identify(states, inputs, classes=LINEAR, glitches="keep").model, rng


def forecast_errors(model, states, inputs, steps: int) -> tuple[np.ndarray, np.ndarray]:
    """The errors and half-widths of a forecast after each row, as (forecasts, steps, signals)."""
    live, errors, widths = model.live(horizon=steps), [], []
    for row in range(len(states) - steps):
        live.update(states[row], inputs[row] if inputs.size else None)
        if row + 1 >= model.warmup:
            coming = slice(row + 1, row + 1 + steps)
            path, half = live.forecast(inputs[coming] if inputs.size else None, steps)
            errors.append(abs(path - states[coming]))
            widths.append(half)
    return np.array(errors), np.array(widths)


def recovery() -> None:
    """At row 500 the plant's gain doubles, or a controller takes it past a saturation."""

    def changed(change: str, rng) -> tuple[np.ndarray, np.ndarray]:
        inputs, noise, rows = rng.normal(size=1000), NOISE * rng.normal(size=1000), np.arange(1000)
        if change == "doubled gain":
            return plant(inputs, noise, 1 + (rows >= 500)), inputs
        states = plant(inputs, noise)
        for row in rows[500:-1]:
            inputs[row] = 0.5 * (12 * np.sin(row / 20) - states[row]) + 0.3 * inputs[row]
            states[row + 1] = POLE * states[row] + 2.5 * np.tanh(inputs[row] / 2.5) + noise[row]
        return states, inputs

    for change in ("doubled gain", "new controller"):
        for steps in (1, 10):
            inside = []
            for seed in range(20):
                model, rng = learned(seed)
                states, inputs = (signal[:, None] for signal in changed(change, rng))
                errors, widths = forecast_errors(model, states, inputs, steps)
                inside.append((errors <= widths).all(axis=(1, 2)))
            shares = [np.mean(inside, axis=0)[a : a + 100].mean() for a in (500, 600, 700)]
            print(f"{change}, {steps} steps, by hundreds of rows after it: {np.round(shares, 3)}")


def alarm() -> None:
    models, runs = 34, 10
    for kind in ("steady", "heavy-tailed", "switching"):
        false = 0
        for seed in range(models):
            model, rng = learned(seed, kind)
            for inputs in rng.normal(size=(runs, 20_000)):
                noise = spreads(kind, rng, len(inputs)) * draws(kind, rng, len(inputs))
                false += not model.check(plant(inputs, noise), inputs).holds
        print(f"{kind}: {false} alarms in {runs} runs of 20,000 rows for each of {models} models")


def pendulum(rng, count: int, damping: float) -> tuple[np.ndarray, np.ndarray]:
    inputs = np.repeat(rng.uniform(-1, 1, (count, 10, 1)), 6, axis=1)
    states = [rng.uniform(-2, 2, (count, 2))]
    for push in inputs[:, :-1, 0].T:
        angle, speed = states[-1].T
        speed = speed + 0.1 * (push - np.sin(angle) - damping * speed)
        states.append(np.column_stack([angle + 0.1 * speed, speed]))
    return np.stack(states, axis=1) + 0.003 * rng.normal(size=(count, 60, 2)), inputs


def damping() -> None:
    checked, watched = np.zeros(2, int), np.zeros(2, int)
    for seed in range(20):
        rng = np.random.default_rng(seed)
        model = dynsrm.identify(*pendulum(rng, 200, 0.2), classes=SINES).model
        for at, value in enumerate((0.2, 0.6)):
            states, inputs = pendulum(rng, 20, value)
            checked[at] += not model.check(states, inputs).holds
            live = model.live()
            for trial in zip(states, inputs, strict=True):
                for row in zip(*trial, strict=True):
                    live.update(*row)
                live = live if live.alarm else model.live()
            watched[at] += bool(live.alarm)
    print(f"alarms of 20, healthy and with tripled damping: check {checked}, live {watched}")


def compare_tubes(model, trials: list[np.ndarray]) -> str:
    """The coverage and the mean width of the plain tube, and of that which follows each run."""
    inside, widths, known = np.zeros(2), np.zeros(2), model.warmup
    for trial in trials:
        steps = min(len(trial) - known, len(model.tube()))
        errors = abs(model.simulate(trial[:known], steps=steps) - trial[: known + steps])[known:]
        tubes = np.array([model.tube()[:steps], model.tube(trial[:known])[:steps]])
        inside += (errors <= tubes).all(axis=(1, 2)) / len(trials)
        widths += tubes.sum(axis=(1, 2))
    return f"coverage {inside[0]:.1%} and {inside[1]:.1%}, {widths[0] / widths[1]:.2f}× narrower"


def difficulty() -> None:
    from dynsrm.api import identify_source
    from dynsrm.config.experiment import Experiment, read_config
    from dynsrm.settings import parse

    def source(count: int):
        data = {"system": "double_pendulum", "trajectories": count, "steps": 5}
        return parse(Experiment, {"data": data}).data

    fresh = source(2000).load(1000, "").states.reshape(2000, -1, 4)
    paper = dict(read_config([ROOT / "config.yaml"])["double_pendulum"].without_data)
    quick = {"effort": "quick"}
    for name, count, settings in (
        ("paper", 140, paper),
        ("quick", 140, quick),
        ("quick", 700, quick),
    ):
        for seed in range(3):
            model = identify_source(source(count), source(1000), **settings | {"seed": seed}).model
            print(f"{name}, {count} trajectories: {compare_tubes(model, list(fresh))}")


def speed() -> None:
    """With the released dynsrm first on the path, only `simulate` is timed."""
    states, inputs = (signal[0] for signal in pendulum(np.random.default_rng(0), 1, 0.2))
    data = pendulum(np.random.default_rng(1), 100, 0.2)
    for family in ("linear", "sparse", "state_space"):
        model = dynsrm.identify(*data, classes={"family": family}).model
        known = model.warmup
        start, planned = states[:known], inputs[known : known + 10]
        calls = {"simulate": lambda: model.simulate(start, inputs[: known + 10])}
        if hasattr(model, "live"):
            live = model.live(horizon=10)
            for row in range(known):
                live.update(states[row], inputs[row])
            calls["live"] = lambda: (live.update(states[known], planned[0]), live.forecast(planned))
        for name, call in calls.items():
            seconds = min(timeit.repeat(call, timer=time.process_time, number=100, repeat=15))
            print(f"{family}, {name}: {1e4 * seconds:.1f} µs")


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    studies = {f.__name__: f for f in (tube, recovery, alarm, damping, difficulty, speed)}
    for name in sys.argv[1:] or studies:
        studies[name]()
