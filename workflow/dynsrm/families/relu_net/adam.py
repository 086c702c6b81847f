"""A ReLU network of any depth, by projected Adam in torch."""

import math
from itertools import pairwise

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.compute.devices import Device, require_torch
from dynsrm.errors import InputError
from dynsrm.losses import Loss
from dynsrm.solvers.solution import Solution, Status

require_torch("A deep or large `relu_net`", "use `depth: 2` with a smaller `width`")

import torch  # noqa: E402

STEPS = 4000
EPOCHS = 20
RATE = 0.02
BATCH = 1024
# The error before the last steps is compared with the final one.
LAST_STEPS = 200
TOLERANCE = 0.02
WARMUP_STEPS = 3


def solve_first_order(
    features: Array,
    targets: Array,
    weights: Array,
    loss: Loss,
    widths: list[int],
    cap: float,
    rng: np.random.Generator,
    device: Device,
) -> Solution[list[Array]]:
    """Minimise the weighted mean loss of a network with hidden `widths` and ‖layer‖_F ≤ cap.

    Each layer is (outputs, inputs + 1), its bias last. Layers are rescaled onto the cap after each
    step, and the rate follows a cosine. Beyond `BATCH` samples each step sees one mini-batch.
    """
    device, count = Device(device.name or "cpu"), len(features)
    steps, batch = max(STEPS, EPOCHS * count // BATCH), min(BATCH, count)
    sizes = [features.shape[1], *widths, targets.shape[1]]
    layers = [
        device.put(rng.uniform(-1, 1, (after, before + 1)) / math.sqrt(before)).requires_grad_()
        for before, after in pairwise(sizes)
    ]
    order = rng.permutation(count)
    points, goals, shares = (device.put(values[order]) for values in (features, targets, weights))
    floor = 1e-12 * float(np.abs(targets).max() or 1)
    # A step reads and changes tensors only, so that a GPU can replay it as one graph.
    rows, taken = device.put(np.arange(batch)), device.put(np.zeros((), np.int64))
    rate = device.put(np.array(RATE, np.float32))
    optimiser = torch.optim.Adam(layers, lr=rate, eps=1e-14, fused=True, capturable=device.is_gpu)

    def forward(values: torch.Tensor) -> torch.Tensor:
        for index, layer in enumerate(layers):
            values = torch.addmm(layer[:, -1], values.relu() if index else values, layer[:, :-1].T)
        return values

    def step() -> None:
        optimiser.zero_grad()
        predictions = forward(points[rows])
        residuals = predictions.detach() - goals[rows]
        predictions.backward(shares[rows, None] * loss.reweighting(residuals, floor) * residuals)
        optimiser.step()
        with torch.no_grad():
            for layer in layers:
                layer *= cap / layer.norm().clip(min=cap)
            rows.add_(batch).remainder_(count)
            rate.copy_(RATE / 2 * (1 + torch.cos(math.pi / steps * taken.add_(1))))

    def error() -> float:
        with torch.no_grad():
            parts = device.blocks(count, max(sizes))
            return sum(
                float(weights[order[p]] @ loss(device.get(forward(points[p]) - goals[p])))
                for p in parts
            )

    repeat = device.warmed_up(step, WARMUP_STEPS)
    for number in range(WARMUP_STEPS, steps):
        if number == steps - LAST_STEPS:
            before = error()
        repeat()
    # An empty graph replays without complaint, and an error that stands still looks converged.
    if int(taken) != steps:
        raise InputError(
            f"{device.name} took {int(taken):,} of a network's {steps:,} steps: torch did not "
            "record the step as a CUDA graph. Use `device: cpu`."
        )
    final = error()
    status: Status = "converged" if final >= (1 - TOLERANCE) * before else "step limit"
    return Solution([device.get(layer.detach()) for layer in layers], final, status, steps)
