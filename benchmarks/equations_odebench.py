"""ODEBench, by the protocol of its paper: 150 samples from one start, then runs from two.

python benchmarks/equations_odebench.py FOLDER [--method default|search|pysindy] [--systems 1 3]
"""

import argparse
import json
import time
import warnings
from pathlib import Path

import numpy as np
from scipy.integrate import solve_ivp

import dynsrm

TIMES = np.linspace(0, 10, 150)
CONDITIONS = {"clean": (0, 0), "noisy": (0.05, 0), "dropped": (0.05, 0.5)}


def true_paths(system):
    import sympy

    symbols = sympy.symbols(f"x_:{len(system['equations'])}")
    field = sympy.lambdify([symbols], sympy.sympify(system["equations"]))
    settings = {"t_eval": TIMES, "method": "LSODA", "rtol": 1e-11, "atol": 1e-13}
    starts = system["initial_conditions"]
    return [solve_ivp(lambda _, x: field(x), (0, 10), x0, **settings).y.T for x0 in starts]


def with_dynsrm(states, times, **settings):
    model = dynsrm.identify(states, time=times, test_share=0, **settings).model
    text = (
        " | ".join(model.equations())[:230]
        if model.model_class.family == "equations"
        else model.model_class.label
    )

    def run(start):
        try:
            return model.simulate(start[None], steps=len(TIMES) - 1, time=TIMES)
        except dynsrm.InputError:  # A model that needs more than one row counts as a miss.
            return np.full((len(TIMES), len(start)), np.inf)

    return run, text


def with_pysindy(states, times):
    """Tuned: the library, the threshold and the smoothing whose run best follows the samples."""
    import pysindy as ps

    def run(model, start, at):
        def escapes(_, x):
            return 1e3 * np.abs(states).max() - np.abs(x).max()

        def field(_, x):
            calls[0] += 1
            if calls[0] > 3000:
                raise FloatingPointError
            return np.asarray(library.transform(x[None]))[0] @ weights

        library, weights, calls, escapes.terminal = (
            model.feature_library,
            model.coefficients().T,
            [0],
            True,
        )
        try:
            path = solve_ivp(
                field, (at[0], at[-1]), start, t_eval=at, events=escapes, rtol=1e-5, atol=1e-8
            ).y.T
        except (FloatingPointError, ValueError):
            path = []
        return path if len(path) == len(at) else np.full((len(at), len(start)), np.inf)

    fits = []
    for degree in (2, 3):
        for threshold in (0.02, 0.2):
            for smoothed in (ps.FiniteDifference(), ps.SmoothedFiniteDifference()):
                library = ps.PolynomialLibrary(degree)
                model = ps.SINDy(ps.STLSQ(threshold), library, smoothed).fit(states, t=times)
                fits.append((np.sum((run(model, states[0], times) - states) ** 2), model))
    best = min(fits, key=lambda fit: fit[0])[1]
    return lambda start: run(best, start, TIMES), ""


METHODS = {
    "default": with_dynsrm,
    "search": lambda *data: with_dynsrm(*data, classes={"family": "equations"}),
    "pysindy": with_pysindy,
}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--method", choices=METHODS, default="default")
    parser.add_argument("--conditions", nargs="+", choices=CONDITIONS, default=list(CONDITIONS))
    parser.add_argument("--systems", nargs="+", type=int)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    systems = json.loads((given.folder / "odebench" / "systems.json").read_text())
    systems = [s for s in systems if not given.systems or s["id"] in given.systems]
    truths = [true_paths(system) for system in systems]
    for condition in given.conditions:
        (noise, dropped), rows = CONDITIONS[condition], []
        for system, paths in zip(systems, truths, strict=True):
            rng = np.random.default_rng([given.seed, system["id"]])
            states = paths[0] * (1 + noise * rng.normal(size=paths[0].shape))
            kept = np.sort(rng.permutation(150)[: round(150 * (1 - dropped))])
            began = time.process_time()
            run, text = METHODS[given.method](states[kept], TIMES[kept])
            seconds = time.process_time() - began
            scores = [
                1 - np.sum((run(p[0]) - p) ** 2) / np.sum((p - p.mean(0)) ** 2) for p in paths
            ]
            rows.append([*(np.array(scores) > 0.9), seconds])
            marks = "".join("+" if passed else "-" for passed in rows[-1][:2])
            print(f"{condition} {system['id']:2} {marks} {seconds:.1f} s  {text}", flush=True)
        shares, seconds = np.mean(rows, axis=0), np.median(rows, axis=0)[2]
        print(
            f"== {condition}: {shares[0]:.0%} reconstructed, {shares[1]:.0%} generalised, median {seconds:.2f} s"
        )


if __name__ == "__main__":
    main()
