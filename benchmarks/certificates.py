"""The held-out claims: validity, tightness and cost; and how well validation selects.

Usage: python benchmarks/certificates.py [validity] [tightness] [selection] [cost]
"""

import sys
import tempfile
import warnings
from collections import Counter

import numpy as np
from measure import ROOT, SNAKEMAKE, command, timed
from scipy.stats import binom

import dynsrm
from dynsrm.api import identify_source
from dynsrm.assessment.certificate import certify_learned
from dynsrm.config.experiment import read_config
from dynsrm.data.origin import Origin
from dynsrm.data.preparation import prepare_test_data
from dynsrm.data.user_arrays import from_arrays
from dynsrm.sources.systems import SYSTEMS

warnings.simplefilter("ignore", UserWarning)
DRAWS, WHOLE_DRAWS = 500, 50
CLASSES = [
    {"family": "linear", "scale": False},
    {"family": "gaussian_kernel", "gamma": [0.03, 0.3], "norm": 50, "centres": 60},
]


def built_in(name: str):
    def draw(rng, count):
        states = SYSTEMS[name](trajectories=count).simulate(rng, 0).states
        return states.reshape(count, 6, -1)

    return draw


def heavy_tailed(rng, count):
    """Student's t noise with 1.5 degrees of freedom, on a sensor that saturates at 4."""
    states = [rng.uniform(-1, 1, (count, 1))]
    for _ in range(5):
        states.append(
            np.clip(np.sin(2 * states[-1]) + 0.05 * rng.standard_t(1.5, (count, 1)), -4, 4)
        )
    return np.stack(states, axis=1)


class Truth:
    """A model's errors on many fresh trajectories."""

    def __init__(self, model, fresh):
        self.losses = np.linalg.norm(model.predict(fresh) - fresh, axis=-1)[:, 1:].mean(axis=1)
        self.errors = np.abs(model.simulate(fresh[:, :1], steps=5) - fresh)[:, 1:]

    def missed(self, claim, model) -> bool:
        value = claim["value"]
        if claim["kind"] == "capped_risk":
            over = np.mean(self.losses > claim["cap"])
            return (
                np.minimum(self.losses, claim["cap"]).mean() > value or over > claim["exceedance"]
            )
        if claim["kind"] == "trajectory_error":
            return np.mean(self.losses <= value) < claim["coverage"]
        if claim["kind"] == "rollout_tube":
            return (self.errors[:, : claim["horizon"]] <= model.tube()).all(
                axis=(1, 2)
            ).mean() < claim["coverage"]
        return self.losses.mean() > value

    def ratio(self, claim) -> float:
        if claim["kind"] == "capped_risk":
            return claim["value"] / np.minimum(self.losses, claim["cap"]).mean()
        if claim["kind"] == "trajectory_error":
            return claim["value"] / np.quantile(self.losses, 0.95)
        if claim["kind"] == "rollout_tube":
            return claim["value"] / np.quantile(
                np.linalg.norm(self.errors, axis=-1).max(axis=1), 0.95
            )
        return claim["value"] / self.losses.mean()


def recertified(result, test):
    """The same learned model, certified on other test data."""
    origin, preparation = Origin(simulated=True), result.study.preparation(True)
    prepared = prepare_test_data(from_arrays(test), result.train, preparation, origin)
    certified = certify_learned(result.learned, result.train, prepared, result.study, origin)
    return certified.model, [claim.model_dump() for claim in certified.certificate.claims]


def print_misses(name: str, made: Counter, missed: Counter) -> None:
    for kind, count in made.items():
        allowed = binom.ppf(0.99, count, 0.05)
        print(
            f"{name}, {kind}: {missed[kind]} misses in {count} (95% confidence allows {allowed:.0f})"
        )


def validity() -> None:
    """Each of WHOLE_DRAWS runs of `identify` is also certified again on fresh test sets."""
    systems = {
        "double_pendulum": (built_in("double_pendulum"), 2.26),
        "duffing": (built_in("duffing"), 4.0),
        "heavy tails": (heavy_tailed, 4.0),
    }
    for name, (draw, bound) in systems.items():
        rng, made, missed = np.random.default_rng(0), Counter(), Counter()
        fresh = draw(rng, 10_000)
        for seed in range(WHOLE_DRAWS):
            result = dynsrm.identify(draw(rng, 200), classes=CLASSES, state_bound=bound, seed=seed)
            truth, outcomes = Truth(result.model, fresh), [(result.model, result.certificates)]
            outcomes += [
                recertified(result, draw(rng, 60)) for _ in range(DRAWS // WHOLE_DRAWS - 1)
            ]
            for index, (model, claims) in enumerate(outcomes):
                # The uniform claim does not depend on the test data, so it counts once.
                for claim in (c for c in claims if c["kind"] != "uniform" or index == 0):
                    made[claim["kind"]] += 1
                    missed[claim["kind"]] += truth.missed(claim, model)
        print_misses(name, made, missed)
    sequential_validity()


def sequential_validity() -> None:
    """One recording each, through the whole of `identify`. The noise's law gives the truth."""
    rng, times = np.random.default_rng(0), np.arange(400)
    systems = {
        "steady": (np.full(400, 0.7), np.full(400, 0.2), rng.standard_normal),
        "heavy tails": (
            np.full(400, 0.7),
            np.full(400, 0.1),
            lambda size: rng.standard_t(1.5, size),
        ),
        "regime switch": (
            np.where(times < 340, 0.7, -0.5),
            np.where(times < 340, 0.1, 0.3),
            rng.standard_normal,
        ),
    }
    for name, (gains, deviations, noise) in systems.items():
        states, misses = np.zeros((DRAWS, 400)), 0
        for time in times[1:]:
            states[:, time] = gains[time] * np.tanh(states[:, time - 1]) + deviations[time] * noise(
                DRAWS
            )
        for record in states:
            classes = [{"family": "polynomial_kernel", "degree": [1, 3]}]
            result = dynsrm.identify(record, classes=classes, loss="squared", horizon=1)
            claim = next(c for c in result.certificates if c["kind"] == "sequential_risk")
            futures = (gains[1:] * np.tanh(record[:-1]))[280:] + deviations[281:] * noise(
                (300, 119)
            )
            losses = (result.model.predict(record)[281:] - futures) ** 2
            misses += np.minimum(losses, claim["cap"]).mean() > claim["value"]
        print_misses(name, Counter(sequential_risk=DRAWS), Counter(sequential_risk=misses))


def paper_model(seed: int):
    experiment = read_config([ROOT / "config.yaml"])["double_pendulum"]
    return identify_source(
        experiment.data, experiment.test_data, **dict(experiment.without_data) | {"seed": seed}
    )


def tightness() -> None:
    draw, rng, ratios = built_in("double_pendulum"), np.random.default_rng(0), {}
    for seed in range(5):
        result = paper_model(seed)
        truth = Truth(result.model, draw(rng, 40_000))
        found = [(10_000, result.certificates)] + [
            (60, recertified(result, draw(rng, 60))[1]) for _ in range(100)
        ]
        for count, claims in found:
            for claim in claims:
                ratios.setdefault((count, claim["kind"]), []).append(truth.ratio(claim))
    for (count, kind), values in ratios.items():
        print(f"{count} test trajectories, {kind}: median bound ÷ truth {np.median(values):.2f}")


def selection() -> None:
    names = [
        "double_pendulum",
        "triple_pendulum",
        "van_der_pol",
        "duffing",
        "lorenz",
        "damped_pendulum",
    ]
    classes = [
        {"family": "linear"},
        {"family": "polynomial_kernel", "degree": [2, 3], "scale": True},
        {"family": "gaussian_kernel", "gamma": [0.01, 0.1, 1], "norm": [20, 200], "scale": True},
        {"family": "relu_net", "width": 25, "scale": True},
    ]
    ratios = {}
    for name, share, seed in ((n, s, k) for n in names for s in (0, 0.01) for k in range(5)):
        noise = share * SYSTEMS[name]().load(seed, "size").states.std(axis=0).mean()
        data, test = (SYSTEMS[name](trajectories=count, noise=noise) for count in (140, 1000))
        # Each class's risk when it is fitted to all the training data, as the winner is.
        exact = [c | {"tolerance": 0} if "kernel" in c["family"] else c for c in classes]
        settings = {"seed": seed, "horizon": 1}
        best = (
            identify_source(data, test, classes=exact, select="srm", **settings)
            .summary["test_risk"]
            .min()
        )
        for select in ("validation", "srm"):
            summary = identify_source(
                data, test, classes=classes, select=select, **settings
            ).summary
            risk = summary.query("selected")["test_risk"].item()
            ratios.setdefault((select, share), []).append(
                risk / min(best, summary["test_risk"].min())
            )
    for (select, share), values in ratios.items():
        print(
            f"{select}, noise {share:.0%}: median {np.median(values):.2f}, worst {max(values):.2f}"
        )


def cost() -> None:
    result = paper_model(0)
    _, ours = timed(
        lambda: certify_learned(result.learned, result.train, result.test, result.study, Origin())
    )
    with tempfile.TemporaryDirectory() as folder:
        whole, _ = command(SNAKEMAKE, folder)
    print(f"all claims {ours:.2f} s, the default run {whole:.1f} s: {ours / whole:.1%}")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("cost", "validity", "tightness", "selection"):
        globals()[part]()
