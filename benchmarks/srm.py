"""The paper's experiments: accuracy over seeds, and speed against the plain baselines.

Usage: python benchmarks/srm.py [seeds] [kernels] [networks] [workflow]
"""

import sys
import tempfile

import numpy as np
from measure import ROOT, SNAKEMAKE, command, cpu_timed
from speed_fits import fit_seconds

from dynsrm.api import identify_source
from dynsrm.config.experiment import read_config
from dynsrm.sources.systems.pendulums import DoublePendulum, TriplePendulum

EXPERIMENTS = read_config([ROOT / "config.yaml"])


def identify(name: str, seed: int, **class_changes):
    experiment = EXPERIMENTS[name]
    classes = [model_class.model_copy(update=class_changes) for model_class in experiment.classes]
    settings = dict(experiment.without_data) | {"classes": classes, "seed": seed}
    return identify_source(experiment.data, experiment.test_data, **settings)


def solver_seconds(result) -> float:
    tasks = [candidate.outcome.task for candidate in result.learned.candidates]
    return sum(fit_seconds(task, result.train)[1] for task in tasks)


def seeds() -> None:
    for name, setting, count in (("double_pendulum", "gamma", 10), ("triple_pendulum", "width", 5)):
        summaries = [identify(name, seed).summary for seed in range(count)]
        for seed, summary in enumerate(summaries):
            row, best = summary.query("selected").iloc[0], summary["test_risk"].min()
            print(
                f"{name}, seed {seed}: {setting} = {row[setting]:g}, risk {row['test_risk']:.4f}, "
                f"{row['test_risk'] / best:.2f}× the best class's"
            )
        print(
            "  mean risk by class:", np.mean([s["test_risk"] for s in summaries], axis=0).round(4)
        )


def kernels() -> None:
    from baselines import GAMMAS, cvxpy_kernel, simulate

    train = simulate(DoublePendulum, 140, 0, "training data")
    fits, seconds = cpu_timed(lambda: [cvxpy_kernel(train, gamma) for gamma in GAMMAS])
    exact = identify("double_pendulum", 0, tolerance=0.0)
    for gamma, (*_, theirs), fit in zip(GAMMAS, fits, exact.learned.candidates, strict=True):
        ours, gap = fit.outcome.train_error, fit.outcome.gap
        agrees = bool(abs(ours - theirs) <= 1e-4 * theirs + 1e-6)
        print(f"gamma {gamma:<6g} CVXPY {theirs:.7f}, dynsrm {ours:.7f}, gap {gap:.0e}, {agrees=}")
    for name, result in (("0", exact), ("0.004", identify("double_pendulum", 0))):
        ours = solver_seconds(result)
        print(
            f"tolerance {name}: CVXPY {seconds:.1f} s, dynsrm {ours:.2f} s: {seconds / ours:.0f}×"
        )


def networks() -> None:
    from baselines import WIDTHS, adam_network, risk, simulate

    train = simulate(TriplePendulum, 150, 0, "training data")
    test = simulate(TriplePendulum, 10_000, 0, "test data")
    adam_network(train, 5, 0, steps=2)
    fits, seconds = cpu_timed(lambda: [adam_network(train, width, 0)[0] for width in WIDTHS])
    result = identify("triple_pendulum", 0)
    summary = result.summary
    for column, states in (("train_error", train), ("test_risk", test)):
        theirs = np.array([risk(predict, states, 10.8) for predict in fits])
        ours = summary[column].to_numpy()
        print(f"{column}: Adam {theirs.mean():.4f}, dynsrm {ours.mean():.4f}")
        print("  dynsrm over Adam, by width:", (ours / theirs).round(2))
    ours = solver_seconds(result)
    print(f"Adam {seconds:.1f} s, dynsrm {ours:.2f} s: {seconds / ours:.1f}×")


def workflow() -> None:
    plain = [sys.executable, ROOT / "benchmarks" / "baselines.py"]
    with tempfile.TemporaryDirectory() as folder:
        (ours, megabytes), our_cpu = cpu_timed(lambda: command(SNAKEMAKE, folder))
        (theirs, _), their_cpu = cpu_timed(lambda: command(plain, folder))
    for clock, a, b in (("the clock", theirs, ours), ("CPU time", their_cpu, our_cpu)):
        print(f"by {clock}: plain script {a:.1f} s, the default run {b:.1f} s: {a / b:.1f}×")
    print(f"largest job: {megabytes:.0f} MB")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("workflow", "seeds", "kernels", "networks"):
        globals()[part]()
