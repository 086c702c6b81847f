"""The proximal map of the Lp norm."""

import math

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.compute.devices import library

TINY = 1e-300
ACCURACY = 1e-11
MOST_STEPS = 60


def lp_norm(vectors: Array, p: float) -> Array:
    """‖v‖ₚ over the last axis, without overflow for large p."""
    sizes = abs(vectors)
    if p == 1:
        return sizes.sum(-1)
    peak = library(sizes).amax(sizes, -1)
    if math.isinf(p):
        return peak
    return peak * ((sizes / peak.clip(min=TINY)[..., None]) ** p).sum(-1) ** (1 / p)


def lp_prox(points: Array, step: float, p: float) -> Array:
    """Minimise step·‖e‖ₚ + ‖e − v‖²/2 for each row v of `points`.

    Write |e| = step·s·z with ‖z‖ₚ = 1. Optimality reads s·z + z^(p−1) = |v|/step, which gives z
    for each s. A bracketed Newton search finds the s at which z has unit norm.
    """
    if p == 1:
        return np.sign(points) * np.maximum(np.abs(points) - step, 0)
    result = np.zeros_like(points)
    outside = lp_norm(points, p / (p - 1)) > step
    sizes = np.maximum(np.abs(points[outside]) / step, TINY)
    high = lp_norm(sizes, p)[:, None]
    low = np.zeros_like(high)
    length = np.maximum(high - 1, high / 2)
    for _ in range(MOST_STEPS):
        direction, sensitivity = _direction(sizes, length, p)
        norm = lp_norm(direction, p)[:, None]
        if np.all(np.abs(norm - 1) < ACCURACY):
            break
        low, high = np.where(norm >= 1, length, low), np.where(norm <= 1, length, high)
        slope = ((direction / norm) ** p * sensitivity).sum(axis=1, keepdims=True)
        newton = length * (1 + (norm - 1) / np.maximum(slope, TINY))
        length = np.where(
            (newton >= low) & (newton <= high) & (newton > 0), newton, (low + high) / 2
        )
    result[outside] = np.sign(points[outside]) * step * length * direction
    return result


def _direction(sizes: Array, length: Array, p: float) -> tuple[Array, Array]:
    """The z with length·z + z^(p−1) = sizes, and −∂log z/∂log length.

    In log z the equation is convex, so Newton's method descends to the root from above.
    """
    log_sizes, log_length = np.log(sizes), np.log(length)
    log_z = np.minimum(log_sizes - log_length, log_sizes / (p - 1))
    for _ in range(MOST_STEPS):
        total = np.logaddexp(log_length + log_z, (p - 1) * log_z)
        share = np.exp(log_length + log_z - total)
        slope = share + (p - 1) * (1 - share)
        log_z -= (total - log_sizes) / slope
        if np.all(np.abs(total - log_sizes) < ACCURACY):
            break
    return np.exp(log_z), share / slope
