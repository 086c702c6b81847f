"""dynsrm's default hierarchy against other tools, on the same training data.

Usage: python benchmarks/accuracy.py [clean] [noisy] [equations] [short] [--seeds N] [--group NAME]
"""

import argparse
from itertools import product

import flows
import numpy as np
import rivals
import short_records
from measure import timed
from scipy.stats import gmean
from scoreboard_problem import Problem, Recording

import dynsrm
from dynsrm.sources.systems import SYSTEMS

BUILT_IN = [system for name, system in SYSTEMS.items() if name != "glm"]
GROUPS = {"development": BUILT_IN + flows.DEVELOPMENT, "unseen": flows.UNSEEN}
EFFORTS = ("quick", "default")


def simulate(system, count: int, steps: int, purpose: str, **settings) -> np.ndarray:
    data = system(trajectories=count, steps=steps, **settings).load(0, purpose)
    return data.states.reshape(count, steps + 1, -1)


def compare(make_data, peer_error, column: str, **settings) -> None:
    """The best peer is picked by its test error, which favours the peers."""
    for group, systems in GROUPS.items():
        gains, seconds = {effort: [] for effort in EFFORTS}, dict.fromkeys(("peers", *EFFORTS), 0.0)
        for system in systems:
            train, test = make_data(system)
            fits = {name: timed(lambda: peer(train, 0.05)) for name, peer in rivals.PEERS.items()}
            errors = {name: peer_error(step, test) for name, (step, _) in fits.items()}
            best, spent = min(errors, key=errors.get), sum(time for _, time in fits.values())
            seconds["peers"] += spent
            line = f"{system().system:16} {best} {errors[best]:.2g} (all peers {spent:.0f} s)"
            for effort in EFFORTS:
                result, spent = timed(
                    lambda: dynsrm.identify(
                        train, test_data=test, dt=0.05, effort=effort, **settings
                    )
                )
                row = result.summary.query("selected").iloc[0]
                gains[effort].append(errors[best] / row[column])
                seconds[effort] += spent
                line += f"; {effort} {row[column]:.2g} ({row['family']}, {spent:.0f} s)"
            print(line, flush=True)
        for effort, values in gains.items():
            print(
                f"{group}, {effort}: {gmean(np.minimum(values, 10)):.2f}× lower (counting at most 10×), "
                f"worst {min(values):.2f}×, in {seconds[effort] / seconds['peers']:.2f} of the peers' time"
            )


def clean(_) -> None:
    def data(system):
        return simulate(system, 140, 5, "train"), simulate(system, 500, 5, "test")

    compare(data, rivals.one_step_risk, "test_risk", horizon=1)


def noisy(_) -> None:
    def data(system):
        parts, rng = (
            [simulate(system, 20, 60, "train"), simulate(system, 50, 60, "test")],
            np.random.default_rng(0),
        )
        return [
            part + 0.01 * parts[0].std(axis=(0, 1)) * rng.standard_normal(part.shape)
            for part in parts
        ]

    compare(
        data, lambda step, test: rivals.free_run_rmse(step, test, 6), "test_rollout_rmse", warmup=6
    )


def equations(_) -> None:
    import pysindy

    for name, dt in (("lorenz", 0.1), ("van_der_pol", 0.3)):
        train = simulate(SYSTEMS[name], 140, 5, "train", dt=dt)
        theirs = pysindy.SINDy(feature_library=pysindy.PolynomialLibrary(3)).fit(list(train), t=dt)
        print(f"{name}, dt = {dt}\n  PySINDy: {theirs.equations()}")
        print(f"  dynsrm:  {dynsrm.identify(train, dt=dt, horizon=1).model.equations()}")


def short(options) -> None:
    """Simulated recordings. The better peer is picked by its test error, for each seed."""
    groups = {"development": short_records.DEVELOPMENT, "unseen": short_records.UNSEEN}
    for group, makers in groups.items():
        gains = []
        for make, seed in product(makers, range(options.seeds)):
            rng = np.random.default_rng(seed)
            train, test = make(rng), make(rng)
            given = dict(zip(("states", "inputs"), test, strict=True))
            result, seconds = timed(lambda: dynsrm.identify(*train, test_data=given, warmup=40))
            row = result.summary.query("selected").iloc[0]
            errors, line = _narx_peers(train, test, 40)
            gains.append(min(errors) / row["test_rollout_rmse"])
            print(
                f"{make.__name__}, seed {seed}: {row['test_rollout_rmse']:.3g} ({row['family']}, {seconds:.0f} s){line}",
                flush=True,
            )
        print(
            f"{group}: {gmean(np.minimum(gains, 10)):.2f}× lower (counting at most 10×), worst {min(gains):.2f}×"
        )


def _narx_peers(train, test, warmup: int) -> tuple[list[float], str]:
    errors, line, problem = [], "", Problem([], {"": [Recording.of(*test)]}, warmup)
    for name, fit in rivals.NARX_PEERS.items():
        peer, seconds = timed(lambda: fit(*train, feedthrough=False))
        errors.append(problem.score(peer)[""])
        line += f"; {name} {errors[-1]:.4g} ({seconds:.0f} s)"
    return errors, line


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--group", choices=GROUPS, help="of flows (default: both)")
    options = parser.parse_args()
    GROUPS = {options.group: GROUPS[options.group]} if options.group else GROUPS
    for part in options.parts or ["clean", "noisy", "equations", "short"]:
        globals()[part](options)
