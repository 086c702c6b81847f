"""dynsrm's default hierarchy against other tools, on the same training data.

Usage: python benchmarks/accuracy.py [clean] [noisy] [equations] [short] [recordings] [records]
       [--data FOLDER] [--only NAME ...] [--seeds N] [--effort EFFORT]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import rivals
import unseen
import yaml
from measure import ROOT, SNAKEMAKE, command, timed
from scipy.stats import gmean

import dynsrm
from dynsrm.data.netcdf import read_trajectories
from dynsrm.experiment import read_yaml
from dynsrm.systems import SYSTEMS

GROUPS = {
    "built in": [system for name, system in SYSTEMS.items() if name != "glm"],
    "unseen": [unseen.Rossler, unseen.WilsonCowan, unseen.FoodChain],
}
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


def short(_) -> None:
    for name in unseen.RECORDS:
        (y, u), (test_y, test_u) = unseen.short_record(name, 0), unseen.short_record(name, 1)
        peer, theirs = timed(lambda: rivals.narx(y, u, False))
        result, ours = timed(
            lambda: dynsrm.identify(y, u, test_data={"states": test_y, "inputs": test_u})
        )
        row = result.summary.query("selected").iloc[0]
        print(
            f"{name}: SysIdentPy {peer(test_y, test_u, 50):.3g} ({theirs:.0f} s), dynsrm {row['test_rollout_rmse']:.3g} ({row['family']}, {ours:.0f} s)",
            flush=True,
        )


def _run(name: str, data: Path, folder: Path, **changes) -> tuple[dict, pd.DataFrame, float]:
    experiment = read_yaml(ROOT / "benchmarks" / "recordings.yaml")["experiments"][name] | changes
    experiment["data"] = experiment["data"] | {
        "file": str(data.absolute() / experiment["data"]["file"])
    }
    # The two Silverbox experiments share a folder, and so their fits.
    short_name = name.split("_")[0]
    (folder / "my.yaml").write_text(yaml.safe_dump({"experiments": {short_name: experiment}}))
    seconds, _ = command([*SNAKEMAKE, "--configfile", "my.yaml"], folder)
    return experiment, pd.read_csv(folder / "results" / short_name / "summary.csv"), seconds


def recordings(options) -> None:
    """Each public recording through the workflow, at the default effort."""
    with tempfile.TemporaryDirectory() as folder:
        for name in (
            options.only or read_yaml(ROOT / "benchmarks" / "recordings.yaml")["experiments"]
        ):
            experiment, summary, seconds = _run(name, options.data, Path(folder))
            row, linear = summary.query("selected").iloc[0], summary.query("family == 'linear'")
            line = (
                f"{name}: {row['test_rollout_rmse']:.4g} ({row['class']}, {seconds:.0f} s); the best-ranked linear "
                f"{linear['test_rollout_rmse'][linear['validation_error'].idxmin()]:.4g}, the best linear {linear['test_rollout_rmse'].min():.4g}"
            )
            if "inputs" in experiment["data"]:
                train, test = (
                    read_trajectories(
                        Path(folder, "results", name.split("_")[0], "data", f"{p}.nc")
                    )
                    for p in ("train", "test")
                )
                peer, spent = timed(
                    lambda: rivals.narx(
                        train.states, train.inputs, experiment.get("feedthrough", False)
                    )
                )
                line += f"; SysIdentPy {peer(test.states, test.inputs, experiment['warmup']):.4g} ({spent:.0f} s)"
            print(line, flush=True)


def records(options) -> None:
    """The three benchmarks with published records, over several seeds."""
    with tempfile.TemporaryDirectory() as folder:
        for name in options.only or (
            "cascaded_tanks",
            "silverbox_multisine",
            "silverbox_arrow",
            "wiener_hammerstein",
        ):
            for seed in range(options.seeds):
                _, summary, seconds = _run(
                    name, options.data, Path(folder), effort=options.effort, seed=seed
                )
                row = summary.query("selected").iloc[0]
                print(
                    f"{name}, seed {seed}: {row['test_rollout_rmse']:.4g} ({row['class']}, {seconds:.0f} s)",
                    flush=True,
                )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--data", type=Path, help="the folder of public recordings")
    parser.add_argument("--only", nargs="+", help="experiments of recordings.yaml")
    parser.add_argument("--effort", default="default")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    real = ["recordings", "records"] if options.data else []
    for part in options.parts or ["clean", "noisy", "equations", "short", *real]:
        globals()[part](options)
