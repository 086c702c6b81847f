"""Generalised linear systems: rates, speed, scale, coverage, and the Lyapunov search.

Usage: python benchmarks/glm.py [rate] [speed] [scale] [coverage] [lyapunov]
"""

import sys
import tracemalloc

import numpy as np
from measure import cpu_timed

import dynsrm
from dynsrm.api import identify_source
from dynsrm.bounds.lyapunov import best_diagonal
from dynsrm.families.glm.regression import Regression
from dynsrm.families.glm.rowwise_newton import solve_fixed_point, solve_least_squares
from dynsrm.sources.systems.glm_system import GlmSystem


def regression(system: GlmSystem, seed: int) -> Regression:
    states = system.load(seed, "training data").states
    return Regression(states[:-1], states[1:], system.least_slope)


def rate() -> None:
    sizes = [3000, 10_000, 30_000, 100_000]
    for link in ("relu", "leaky_relu"):
        errors = np.empty((len(sizes), 10, 2))
        for index, seed in np.ndindex(errors.shape[:2]):
            system = GlmSystem(link=link, dimension=10, rho=0.9, steps=sizes[index])
            problem = regression(system, seed)
            fits = solve_least_squares(problem, 100).value, solve_fixed_point(problem, 100).value[0]
            errors[index, seed] = [((fit - system.matrix(seed)) ** 2).sum() for fit in fits]
        slope = np.polyfit(np.log(sizes), np.log(errors[..., 0]).mean(axis=1), 1)[0]
        refined, fixed = errors[-1].T
        print(
            f"{link}: slope {slope:.2f}; at n = 1e5, mean {refined.mean():.4f} and worst "
            f"{refined.max():.4f} of 10 seeds (the fixed point: {fixed.mean():.4f})"
        )


def plain_glmtron(features, targets, steps: int, goal=None) -> int:
    """Steps of 1/λ_max; with a `goal`, until within 1e-6 of it. Returns how many were taken."""
    covariance = features.T @ features / len(features)
    step, theta = 1 / np.linalg.eigvalsh(covariance)[-1], np.zeros_like(covariance)
    for taken in range(steps):
        if goal is not None and np.linalg.norm(theta - goal) <= 1e-6:
            return taken
        theta -= step * (np.maximum(features @ theta.T, 0) - targets).T @ features / len(features)
    return steps


def speed() -> None:
    for dimension, steps in ((10, 100_000), (50, 50_000)):
        problem = regression(GlmSystem(dimension=dimension, rho=0.9, steps=steps), 0)
        data = problem.features, problem.targets
        solution, ours = cpu_timed(lambda: solve_fixed_point(Regression(*data, 0), 100), 3)
        taken, theirs = cpu_timed(lambda: plain_glmtron(*data, 5000, solution.value[0]))
        assert taken < 5000, "the two fixed points differ"
        print(
            f"d = {dimension}: GLMtron {theirs:.2f} s ({taken} steps), dynsrm {ours:.3f} s: {theirs / ours:.0f}×"
        )


def scale() -> None:
    for steps in (250_000, 1_000_000):
        states = GlmSystem(dimension=100, rho=0.9, steps=steps).load(0, "training data").states
        tracemalloc.start()
        _, seconds = cpu_timed(lambda: dynsrm.identify(states, classes=[{"family": "glm"}]))
        peak = 1 + tracemalloc.get_traced_memory()[1] / states.nbytes
        tracemalloc.stop()
        print(f"d = 100, n = {steps:,}: identify {seconds:.1f} s, {peak:.1f}× the data's memory")


def coverage() -> None:
    systems = {
        "relu": GlmSystem(dimension=3, rho=0.7, steps=20_000),
        "leaky_relu, an input": GlmSystem(
            link="leaky_relu", dimension=3, rho=0.35, steps=5000, inputs=1
        ),
    }
    for name, system in systems.items():
        ratios, stability_misses = [], 0
        for seed in range(500):
            classes = [{"family": "glm", "link": system.link}]
            result = identify_source(system, classes=classes, seed=seed, test_share=0, horizon=1)
            claims, truth = (
                {c["kind"]: c["value"] for c in result.certificates},
                system.matrix(seed),
            )
            if "parameter_error" in claims:
                ratios.append(
                    claims["parameter_error"] / np.linalg.norm(result.model.theta - truth)
                )
                stability_misses += claims["stability"] < best_diagonal(truth[:, :3]).rho
        print(
            f"{name}: identified in {len(ratios)} of 500 runs; {np.sum(np.less(ratios, 1))} and "
            f"{stability_misses} misses (25 allowed); radius ÷ error: median {np.median(ratios):.1f}, "
            f"90th percentile {np.quantile(ratios, 0.9):.1f}"
        )


def semidefinite_rho(theta: np.ndarray) -> float:
    """Bisection on ρ, to a relative 1e-5, with one compiled program."""
    import cvxpy as cp

    size = len(theta)
    weights, slack, rho = cp.Variable(size), cp.Variable(), cp.Parameter()
    gap = rho * cp.diag(weights) - theta.T @ cp.diag(weights) @ theta
    problem = cp.Problem(
        cp.Maximize(slack),
        [(gap + gap.T) / 2 >> slack * np.eye(size), cp.sum(weights) == size, weights >= 0],
    )
    low, high = np.abs(np.linalg.eigvals(theta)).max() ** 2, np.linalg.norm(theta, 2) ** 2
    while high - low > 1e-5 * high:
        rho.value = (low + high) / 2
        low, high = (
            (low, rho.value)
            if problem.solve(cp.CLARABEL, accept_unknown=True) >= 0
            else (rho.value, high)
        )
    return high


def lyapunov() -> None:
    for seed in range(3):
        theta = GlmSystem(dimension=30, rho=0.9, skew=5).matrix(seed)
        found, ours = cpu_timed(lambda: best_diagonal(theta).rho)
        best, theirs = cpu_timed(lambda: semidefinite_rho(theta))
        print(
            f"ρ {found:.6f} against {best:.6f}; SDP {theirs:.2f} s, dynsrm {ours:.3f} s: {theirs / ours:.0f}×"
        )


if __name__ == "__main__":
    for part in sys.argv[1:] or ("rate", "speed", "scale", "coverage", "lyapunov"):
        globals()[part]()
