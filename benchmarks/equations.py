"""The search on named systems, the intervals, and users' equations. ODEBench has its own script.

python benchmarks/equations.py STUDY... [--data FOLDER] [--repeats N]
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp
from scipy.io import loadmat
from scipy.optimize import least_squares

import dynsrm
from dynsrm.api import identify_source
from dynsrm.sources.registry import parse_source

SEARCH = {"family": "equations"}
# The field, the start, the duration, and the true terms of each line.
NAMED = {
    "Michaelis–Menten": (
        lambda s, p, u: [-1.5 * s / (0.8 + s), 1.5 * s / (0.8 + s) - 0.2 * p],
        [8, 0.5], 10, [["x0/(K + x0)"], ["x0/(K + x0)", "x1"]],
    ),
    "SIR": (
        lambda s, i, r, u: [-0.9 * s * i, 0.9 * s * i - 0.25 * i, 0.25 * i],
        [0.97, 0.02, 0.01], 30, [["x0*x1"], ["x0*x1", "x1"], ["x1"]],
    ),
    "Hill oscillator": (
        lambda a, b, c, u: [2 / (1 + c**10) - 0.5 * a, a - 0.5 * b, 0.5 * b - 0.5 * c],
        [0.2, 0.3, 2], 40, [["1/(1 + (x2/K)^n)", "x0"], ["x0", "x1"], ["x1", "x2"]],
    ),
    "wrapped driven pendulum": (
        lambda a, w, u: [w, -np.sin(a) - 0.3 * w + u], [0.5, 0], 60, [["x1"], ["sin(x0)", "x1", "u0"]],
    ),
    "Lorenz": (
        lambda x, y, z, u: [10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z],
        [-8, 7, 27], 10, [["x0", "x1"], ["x0", "x1", "x0*x2"], ["x0*x1", "x2"]],
    ),
}  # fmt: skip


def own(lines, parameters, **more):
    return {"family": "equations", "equations": lines, "parameters": parameters, **more}


def run(field, start, times, inputs, tolerance=1e-9):
    """With each input held until the next row, and one call of the solver for each change."""
    path, changes = [np.array(start, float)], np.flatnonzero(np.diff(inputs[:-1])) + 1
    for first, last in zip([0, *changes], [*changes, len(times) - 1], strict=True):
        at, settings = times[first : last + 1], {"rtol": tolerance, "atol": tolerance / 100}
        found = solve_ivp(
            lambda _, x: field(*x, inputs[first]), at[[0, -1]], path[-1], t_eval=at, **settings
        )
        path += list(found.y.T[1:])
    return np.array(path)


def named(given):
    """300 rows at uneven times, with noise of 1% of each signal's spread."""
    for name, (field, start, duration, terms) in NAMED.items():
        wanted, right = {f"dx{i}/dt: {t}" for i, line in enumerate(terms) for t in line}, 0
        for seed in range(given.repeats or 10):
            rng, driven = np.random.default_rng(seed), "driven" in name
            times = np.cumsum(rng.uniform(0.5, 1.5, 300)) * duration / 300
            inputs = driven * rng.uniform(-1.5, 2, 20).repeat(15)
            states = run(field, start, times, inputs)
            if driven:
                states[:, 0] = np.angle(np.exp(1j * states[:, 0]))
            states += 0.01 * states.std(axis=0) * rng.normal(size=states.shape)
            more = {"inputs": inputs[:, None], "angles": [0]} if driven else {}
            model = dynsrm.identify(states, time=times, classes=SEARCH, test_share=0, **more).model
            found = {term for term in model.parameters.index if " in " not in term}
            right += found == wanted
            if found != wanted:
                print(f"  seed {seed}:", *model.equations(), sep="  ")
        print(f"{name}: the true terms and no others on {right} of {seed + 1} seeds", flush=True)


def intervals(given):
    """A damped oscillator of 200 rows, with noise in its sensors or in its force."""
    from scipy.linalg import expm

    truth, classes = (
        np.array([2.0, 0.4]),
        own(["dx0/dt = x1", "dx1/dt = -k*x0 - c*x1"], ["k", "c"], attempts=1),
    )
    fine = expm(0.01 * np.array([[0, 1], -truth]))
    for noise, force in (("measurement", 0), ("process", 0.15)):
        covered = []
        for seed in range(given.repeats or 500):
            rng, path = np.random.default_rng(seed), [np.array([2.0, 0])]
            for kick in force * 0.1 * rng.normal(size=1999):
                path.append(fine @ path[-1] + [0, kick])
            states = np.array(path[::10]) + (0.01 if force else 0.05) * rng.normal(size=(200, 2))
            table = dynsrm.identify(states, dt=0.1, classes=classes, test_share=0).model.parameters
            covered.append((table.low <= truth) & (truth <= table.high))
        print(
            f"{noise} noise: {np.mean(covered):.1%} of {np.size(covered)} intervals cover the truth",
            flush=True,
        )


def speed(given):
    """Two tanks, the upper one hidden, under a pump that changes every fifth row.

    Run it first or alone, so that the first fit loads the compiled loops, or compiles them.
    """
    rng, truth = np.random.default_rng(0), np.array([0.04, 0.07, 0.05])
    times, pump = 4.0 * np.arange(given.rows), rng.uniform(1, 5, given.rows // 5).repeat(5)
    lines = ["dupper/dt = k1*u0 - k2*sqrt(upper)", "dx0/dt = k2*sqrt(upper) - k3*sqrt(x0)"]

    def levels(k1, k2, k3, *start):
        def field(a, b, u):
            return [
                k1 * u - k2 * np.sqrt(max(a, 0)),
                k2 * np.sqrt(max(a, 0)) - k3 * np.sqrt(max(b, 0)),
            ]

        return run(field, start, times, pump, 1e-6)[:, 1]

    def ours(guess):
        classes = own(lines, {f"k{i + 1}": {"start": g, "min": 0} for i, g in enumerate(guess)})
        model = dynsrm.identify(
            read[:, None], pump[:, None], dt=4, classes=classes, test_share=0
        ).model
        return model.parameters.value.to_numpy()

    def theirs(guess):
        return least_squares(
            lambda p: levels(*p) - read, [*guess, 1, read[0]], bounds=(0, np.inf), x_scale="jac"
        ).x[:3]

    read = levels(*truth, 3, 4) + 0.02 * rng.normal(size=given.rows)
    for method in (ours, ours, theirs):
        began = time.process_time()
        error = np.abs(method(truth * [1.5, 1.5, 0.7]) / truth - 1).max()
        print(
            f"{method.__name__}: {time.process_time() - began:.2f} s, constants off by {error:.2%}",
            flush=True,
        )
    guesses = truth * 10.0 ** rng.choice([-1, 1], (given.repeats or 20, 3))
    right = sum(np.allclose(ours(guess), truth, rtol=0.03) for guess in guesses)
    print(f"from guesses 10 times off: {right} of {len(guesses)} converge")


def lynx(given):
    table = pd.read_csv(
        given.data / "lynx_hare" / "hudson-bay-lynx-hare.csv", comment="#", skipinitialspace=True
    )
    for share in (0.3, 0):
        result = dynsrm.identify(table[["Lynx", "Hare"]], dt=1, test_share=share)
        print(
            f"test_share {share}: {result.model.model_class.label} wins",
            *result.readable.equations(),
            sep="\n  ",
        )


def pendulum(given):
    file = loadmat(given.data / "single_pendulum" / "SinglePendulumDataForParameterEstimation.mat")
    result = dynsrm.identify([cell.T[::10] for cell in file["Y_id"].ravel()], dt=0.01)
    print(
        f"{result.model.model_class.label} wins; readable:",
        *result.readable.equations(),
        sep="\n  ",
    )


# Chosen among 11 variants, by the error on the last quarter of the training record.
TANKS = own(
    [
        "dupper/dt = k1*u0 - k2*upper^p - spill",
        "dlower/dt = k3*upper^p - k4*lower^r + share*spill - max(lower - brim, 0)",
        "spill = max(upper - 10, 0)",
        "x0 = min(lower + offset, 10)",
    ],
    {name: {"start": 0.05, "min": 0} for name in ("k1", "k2", "k3", "k4")}
    | {"share": {"start": 0.5, "min": 0}, "offset": 0.1, "brim": 10, "p": 0.5, "r": 0.5},
)


def tanks(given):
    table = pd.read_csv(given.data / "cascaded_tanks" / "dataBenchmark.csv")
    train, test = (
        [table[f"{signal}{part}"].to_numpy()[:, None] for signal in "yu"] for part in ("Est", "Val")
    )
    result = dynsrm.identify(*train, dt=4, classes=TANKS, test_share=0, warmup=50)
    print(*result.model.equations(), result.summary.validation_error, sep="\n")
    for name, (level, pump) in {"training": train, "test": test}.items():
        if name == "training" or given.test:
            errors = (result.model.simulate(level[:50], pump) - level)[50:]
            print(f"tanks, {name}: {np.sqrt(np.mean(errors**2)):.3f} V")


def against_interpolation(name, data, classes, rival, step, given, **settings):
    """Free runs from each test trajectory's first rows, scored on its real readings alone."""
    result = identify_source(parse_source(data), classes=classes, **settings)
    print(*result.model.equations(), result.model.parameters, sep="\n")

    def pieces(part):
        return zip(
            *(np.split(v, part.starts[1:]) for v in (part.states, part.inputs, part.elapsed)),
            strict=True,
        )

    def gridded(states, inputs, times):
        grid, read = np.arange(0, times[-1] + step, step), ~np.isnan(states[:, 0])
        held = np.nan_to_num(inputs)[np.searchsorted(times, grid, side="right") - 1]
        return np.interp(grid, times[read], states[read, 0])[:, None], held, grid

    states, inputs, _ = zip(*(gridded(*piece) for piece in pieces(result.train)), strict=True)
    keywords = {key: value for key, value in settings.items() if key == "feedthrough"}
    other = dynsrm.identify(
        list(states), list(inputs), dt=step, test_share=0, **rival, **keywords
    ).model
    errors, warmup = ([], []), result.model.warmup
    for states, inputs, times in pieces(result.test if given.test else result.train):
        errors[0].extend(
            (result.model.simulate(states[:warmup], inputs, time=times) - states)[warmup:, 0]
        )
        even, held, grid = gridded(states, inputs, times)
        path = other.simulate(
            even[: max(np.searchsorted(grid, times[warmup - 1], "right"), other.history)], held
        )
        errors[1].extend((np.interp(times, grid, path[:, 0]) - states[:, 0])[warmup:])
    ours, theirs = (np.sqrt(np.nanmean(np.square(e))) for e in errors)
    print(
        f"{name}, {'test' if given.test else 'training'}: {ours:.4g}; on interpolated data, {other.model_class.label}: {theirs:.4g}"
    )


LINEAR = {"classes": {"family": "linear", "history": [1, 2, 3], "free_run_steps": 30}}


def remifentanil(given):
    data = {
        "file": str(given.data / "remifentanil" / "Remifentanil.csv"),
        "time": "Time",
        "trajectory": "ID",
    }
    lines = [
        "dblood/dt = Rate - (k10 + k12)*blood + k21*tissue",
        "dtissue/dt = k12*blood - k21*tissue",
        "conc = blood/V",
    ]
    guesses = {
        name: {"start": v, "min": 0}
        for name, v in {"k10": 0.5, "k12": 0.1, "k21": 0.1, "V": 5}.items()
    }
    classes = own(lines, guesses, per_trajectory=["V", "k10"], initial={"blood": 0, "tissue": 0})
    against_interpolation(
        "remifentanil",
        data | {"states": "conc", "inputs": "Rate"},
        classes,
        LINEAR,
        0.5,
        given,
        warmup=5,
    )


def battery(given):
    data = {
        "file": str(given.data / "battery" / "LGM50_5Ah_Pulse.mat"),
        "variable": "LGM50_5Ah_Pulse.T25",
    }
    data |= {"time": "ProgTime", "states": "Voltage", "inputs": "Current", "group": "Cell"}
    lines = [
        "drest/dt = slope*Current",
        "dslow/dt = (R1*Current - slow)/tau",
        "Voltage = rest + slow + R0*Current",
    ]
    guesses = {
        name: {"start": v, "min": 0}
        for name, v in {"slope": 1e-4, "R0": 0.02, "R1": 0.01, "tau": 5}.items()
    }
    classes = own(lines, guesses, per_trajectory=["R0"], initial={"slow": 0})
    against_interpolation("battery", data, classes, LINEAR, 0.1, given, feedthrough=True, warmup=12)


if __name__ == "__main__":
    studies = {
        f.__name__: f
        for f in (named, intervals, speed, lynx, pendulum, tanks, remifentanil, battery)
    }
    parser = argparse.ArgumentParser()
    parser.add_argument("studies", nargs="+", choices=studies)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--repeats", type=int)
    parser.add_argument("--rows", type=int, default=600, help="of the study `speed`")
    parser.add_argument("--test", action="store_true", help="score the test data too")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for study in arguments.studies:
        studies[study](arguments)
