"""A million transitions, many classes, killed runs, and a GPU where there is one.

Usage: python benchmarks/scale.py [million] [nystroem] [many] [kills] [gpu]
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from measure import SNAKEMAKE, command, cpu_command, cpu_timed
from speed_fits import fit_seconds

from dynsrm.api import identify_source
from dynsrm.compute.exponential import exp_in_place
from dynsrm.config.fit_settings import Training
from dynsrm.families import parse_class
from dynsrm.learn.training import Task
from dynsrm.sources.systems.pendulums import DoublePendulum

KERNEL = {"family": "gaussian_kernel", "gamma": 1, "norm": 20, "tolerance": 0}
RUN = [*SNAKEMAKE, "--configfile", "my.yaml"]


def configure(folder: str, trajectories: int, classes: list[dict], **settings) -> Path:
    data = {"system": "double_pendulum", "trajectories": trajectories}
    experiment = {"data": data, "test_data": {"trajectories": 2000}, "classes": classes, **settings}
    Path(folder, "my.yaml").write_text(yaml.safe_dump({"experiments": {"a": experiment}}))
    return Path(folder, "results", "a", "summary.csv")


def million() -> None:
    for loss in ("euclidean", "squared"):
        for count in (20_000, 200_000):
            with tempfile.TemporaryDirectory() as folder:
                summary = configure(folder, count, [KERNEL], loss=loss)
                seconds, megabytes = cpu_command(RUN, folder)
                risk = pd.read_csv(summary)["test_risk"][0]
            print(
                f"{loss}, {5 * count:,} transitions: risk {risk:.2g}, the run {seconds:.0f} CPU s, {megabytes:.0f} MB",
                flush=True,
            )


def nystroem() -> None:
    """Its features for 10⁶ samples outgrow memory, so their normal equations are summed in blocks."""
    from sklearn.kernel_approximation import Nystroem

    train = DoublePendulum(trajectories=200_000).load(0, "training data")
    test = DoublePendulum(trajectories=2000).load(0, "test data")
    (x, y), (test_x, test_y) = (
        (states[:, :-1].reshape(-1, 4), states[:, 1:].reshape(-1, 4))
        for states in (data.states.reshape(-1, 6, 4) for data in (train, test))
    )
    exp_in_place(np.zeros(1))  # Libraries are loaded outside the timings, as the peer's are.
    task = Task(model_class=parse_class(KERNEL), training=Training(loss="squared"), validated=False)
    fitted, ours = fit_seconds(task, train)
    errors = fitted.model.simulate(test_x[:, None], steps=1)[:, 1] - test_y
    goal = (errors**2).sum(axis=1).mean()
    print(f"dynsrm: risk {goal:.2g}, {ours:.1f} CPU s", flush=True)

    def fit(components: int):
        features, gram, moment = (
            Nystroem(gamma=1, n_components=components, random_state=0).fit(x),
            0,
            0,
        )
        for start in range(0, len(x), 20_000):
            block = features.transform(x[start : start + 20_000])
            gram, moment = gram + block.T @ block, moment + block.T @ y[start : start + 20_000]
        return features, np.linalg.solve(gram + 1e-8 * np.eye(components), moment)

    for components in (500, 600, 700, 850, 1000, 2000):
        (features, weights), theirs = cpu_timed(lambda: fit(components))
        risk = ((features.transform(test_x) @ weights - test_y) ** 2).sum(axis=1).mean()
        print(
            f"Nystroem and ridge, {components} components: risk {risk:.2g}, {theirs:.1f} CPU s: {theirs / ours:.1f}× dynsrm's",
            flush=True,
        )
        if risk <= goal:
            break


def many() -> None:
    idle = {}
    for count in (8, 200):
        with tempfile.TemporaryDirectory() as folder:
            configure(
                folder,
                20,
                [{"family": "gaussian_kernel", "gamma": np.geomspace(0.01, 10, count).tolist()}],
            )
            first, idle[count] = (
                cpu_command(RUN, folder)[0],
                min(cpu_command(RUN, folder)[0] for _ in range(3)),
            )
        print(
            f"{count} classes: the first run {first:.0f} s, a rerun {idle[count]:.2f} s", flush=True
        )
    print(f"{idle[200] / idle[8]:.1f}×")


def kills() -> None:
    """Each run is hit once: Ctrl-C, kill -9 of all its processes, or kill -9 of Snakemake alone."""
    rng, classes = (
        np.random.default_rng(0),
        [KERNEL | {"gamma": [0.1, 1]}, {"family": "relu_net", "width": 10}],
    )

    def outcome(summary: Path):
        files = [summary.with_name(name).read_bytes() for name in ("model.nc", "certificates.json")]
        return pd.read_csv(summary).drop(columns="fit_seconds").to_csv(), *files

    with tempfile.TemporaryDirectory() as folder:
        summary = configure(folder, 60, classes)
        whole, _ = command(RUN, folder)
        expected, equal = outcome(summary), 0
    ways = [(os.killpg, signal.SIGINT), (os.killpg, signal.SIGKILL), (os.kill, signal.SIGKILL)]
    for number in range(20):
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            summary = configure(folder, 60, classes)
            run = subprocess.Popen(
                RUN,
                cwd=folder,
                start_new_session=True,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            time.sleep(rng.uniform(0.1, 0.9) * whole)
            send, kind = ways[number % 3]
            send(run.pid, kind)
            run.wait()
            command(RUN, folder)
            equal += outcome(summary) == expected
    print(f"{equal} of 20 killed runs resumed to the same results")


def gpu() -> None:
    import torch

    if not torch.cuda.is_available():
        print("There is no GPU here.")
        return
    data, test = DoublePendulum(trajectories=200_000), DoublePendulum(trajectories=2000)
    for model_class in (
        KERNEL | {"centres": 4000},
        {"family": "relu_net", "depth": 3, "width": 256},
    ):
        for device in ("cpu", "cuda"):
            row = identify_source(
                data, test, classes=[model_class], loss="squared", device=device
            ).summary.iloc[0]
            print(
                f"{row['class']} on {device}: risk {row['test_risk']:.3g}, {row['fit_seconds']:.1f} s"
            )


if __name__ == "__main__":
    for part in sys.argv[1:] or ("million", "nystroem", "many", "kills", "gpu"):
        globals()[part]()
