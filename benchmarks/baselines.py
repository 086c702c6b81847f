"""The paper's two experiments as one plain script: CVXPY for kernels, Adam for networks.

Only the simulators come from dynsrm. Run alone, it writes its results to the current folder.
"""

import math

import cvxpy as cp
import numpy as np
import pandas as pd
import torch
from matplotlib.figure import Figure
from scipy.spatial.distance import cdist

from dynsrm.sources.systems.pendulums import DoublePendulum, TriplePendulum

GAMMAS = [1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1, 5, 10]
WIDTHS = range(25, 96, 10)


def simulate(system: type, count: int, seed: int, purpose: str) -> np.ndarray:
    return system(trajectories=count).load(seed, purpose).states.reshape(count, 6, -1)


def pairs(states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return states[:, :-1].reshape(-1, states.shape[2]), states[:, 1:].reshape(-1, states.shape[2])


def risk(predict, states: np.ndarray, bound: float) -> float:
    features, targets = pairs(states)
    predictions = predict(features)
    predictions *= np.minimum(1, bound / np.linalg.norm(predictions, axis=1, keepdims=True))
    return float(np.linalg.norm(predictions - targets, axis=1).mean())


def cvxpy_kernel(states: np.ndarray, gamma: float, cap: float = 20):
    """The exact minimiser, on the Gram matrix's numerical range: (predict, norm, objective)."""
    features, targets = pairs(states)

    def kernel(points):
        return np.exp(-gamma * cdist(points, features, "sqeuclidean"))

    eigenvalues, vectors = np.linalg.eigh(kernel(features))
    kept = eigenvalues > 1e-14 * eigenvalues[-1]
    roots, vectors = np.sqrt(eigenvalues[kept]), vectors[:, kept]
    weights = cp.Variable((len(roots), targets.shape[1]))
    error = cp.mean(cp.norm(vectors * roots @ weights - targets, axis=1))
    problem = cp.Problem(cp.Minimize(error), [cp.norm(weights, axis=0) <= cap])
    problem.solve(solver=cp.CLARABEL)
    expansion = vectors / roots @ weights.value
    norm = np.linalg.norm(weights.value, axis=0).max()
    return (lambda points: kernel(points) @ expansion), norm, problem.value


def adam_network(states: np.ndarray, width: int, seed: int, cap: float = 12, steps: int = 4000):
    """Full-batch Adam with a cosine rate and projection: (predict, norm)."""
    features, targets = (torch.tensor(values, dtype=torch.float32) for values in pairs(states))
    torch.manual_seed(seed)
    layers = [torch.nn.Linear(features.shape[1], width), torch.nn.Linear(width, targets.shape[1])]
    network = torch.nn.Sequential(layers[0], torch.nn.ReLU(), layers[1])
    optimiser = torch.optim.Adam(network.parameters(), lr=0.02)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        optimiser.zero_grad()
        (network(features) - targets).norm(dim=1).mean().backward()
        optimiser.step()
        schedule.step()
        with torch.no_grad():
            norms = [math.hypot(layer.weight.norm(), layer.bias.norm()) for layer in layers]
            for layer, norm in zip(layers, norms, strict=True):
                if norm > cap:
                    layer.weight *= cap / norm
                    layer.bias *= cap / norm

    def predict(points):
        return network(torch.tensor(points, dtype=torch.float32)).detach().numpy()

    return predict, min(max(norms), cap)


def experiment(system: type, count: int, bound: float, settings, fit, penalty) -> None:
    train, test = simulate(system, count, 0, "train"), simulate(system, 10_000, 0, "test")
    rows = []
    for setting in settings:
        predict, norm = fit(train, setting)[:2]
        error = risk(predict, train, bound)
        srm_error = error + penalty(train, math.ceil(100 * norm) / 100)
        rows.append({"train": error, "srm": srm_error, "test": risk(predict, test, bound)})
    table = pd.DataFrame(rows, index=list(settings))
    table.to_csv(f"{system.__name__}.csv")
    figure = Figure()
    for panel, column in zip(figure.subplots(3), table, strict=True):
        panel.semilogy(table[column].to_numpy(), "o-")
    for suffix in ("png", "pdf"):
        figure.savefig(f"{system.__name__}.{suffix}")


def network_penalty(train: np.ndarray, norm: float) -> float:
    size = np.sqrt(((train[:, :-1] ** 2).sum(axis=2) + 1).sum(axis=0)).mean() / len(train)
    return math.sqrt(8) * (math.sqrt(4 * math.log(2)) + 1) * 6 * norm**2 * size


if __name__ == "__main__":
    experiment(
        DoublePendulum,
        140,
        2.26,
        GAMMAS,
        cvxpy_kernel,
        lambda _, norm: 4 * norm * math.sqrt(8 / 140),
    )
    experiment(
        TriplePendulum,
        150,
        10.8,
        WIDTHS,
        lambda x, width: adam_network(x, width, 0),
        network_penalty,
    )
