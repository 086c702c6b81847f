"""A ReLU network of any depth, by projected Adam in torch."""

import math
from itertools import pairwise

import numpy as np
import torch

from dynsrm.arrays import Array
from dynsrm.losses import Loss
from dynsrm.solvers.solution import Solution

STEPS = 4000
RATE = 0.02
BATCH = 1024
CHECK_EVERY = 200
# The last check but one is compared with the last: the rate has nearly reached zero between them.
SETTLED = 0.02


def solve_first_order(
    features: Array,
    targets: Array,
    weights: Array,
    loss: Loss,
    widths: list[int],
    cap: float,
    rng: np.random.Generator,
) -> Solution[list[Array]]:
    """Minimise the weighted mean loss of a network with hidden `widths` and ‖layer‖_F ≤ cap.

    Each layer is (outputs, inputs + 1), its bias last. Layers are rescaled onto the cap after each
    step, and the rate follows a cosine. Beyond `BATCH` samples each step sees a random batch.
    """
    sizes = [features.shape[1], *widths, targets.shape[1]]
    layers = [
        torch.tensor(
            rng.uniform(-1, 1, (after, before + 1)) / math.sqrt(before), requires_grad=True
        )
        for before, after in pairwise(sizes)
    ]
    optimiser = torch.optim.Adam(layers, lr=RATE, eps=1e-14, fused=True)
    floor = 1e-12 * float(np.abs(targets).max() or 1)

    def forward(rows: Array | slice) -> torch.Tensor:
        values = torch.tensor(features[rows])
        for index, layer in enumerate(layers):
            values = torch.addmm(layer[:, -1], values.relu() if index else values, layer[:, :-1].T)
        return values

    def error() -> float:
        with torch.no_grad():
            batches = (slice(start, start + BATCH) for start in range(0, len(features), BATCH))
            return sum(float(weights[b] @ loss(forward(b).numpy() - targets[b])) for b in batches)

    for step in range(STEPS):
        if step == STEPS - CHECK_EVERY:
            before = error()
        rows = rng.integers(len(features), size=BATCH) if len(features) > BATCH else slice(None)
        predictions = forward(rows)
        residuals = predictions.detach().numpy() - targets[rows]
        slopes = weights[rows, None] * loss.reweighting(residuals, floor) * residuals
        optimiser.zero_grad()
        predictions.backward(torch.from_numpy(slopes))
        optimiser.param_groups[0]["lr"] = RATE * (1 + math.cos(math.pi * step / STEPS)) / 2
        optimiser.step()
        with torch.no_grad():
            for layer in layers:
                layer *= cap / max(float(layer.norm()), cap)

    final = error()
    found = [layer.detach().numpy() for layer in layers]
    settled = final >= (1 - SETTLED) * before
    return Solution(found, final, "converged" if settled else "step limit", STEPS)
