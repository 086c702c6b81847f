"""Taking a network that was trained on every few rows to the rate of the data."""

from dataclasses import replace

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.segments import Segments
from dynsrm.data.trajectories import Trajectories
from dynsrm.families.state_space.network import Network
from dynsrm.families.state_space.network_training import train
from dynsrm.solvers.solution import Solution


def every_row(coarse: Segments, rows: Array, data: Trajectories) -> Segments:
    """The segments over the same stretches. `rows` are those of `data` that were kept."""
    firsts, lasts = rows[coarse.firsts], rows[coarse.firsts + coarse.lengths - 1]
    return Segments.of(data.states, data.inputs, firsts, lasts - firsts + 1)


def at_full_rate(
    network: Network, coarse: Segments, fine: Segments, stride: int, decay: float, steps: int
) -> Solution[Network]:
    """`stride` short steps of Jacobian J move the state by I + J + J² + … times one's increment.

    To second order that sum is the mean of its ends, which the long step's Jacobian gives.
    """
    order, width = network.m.shape
    jacobian = network.jacobian(network.run(coarse)[1], coarse.inputs).mean(axis=0)
    total = stride * np.eye(order) + (stride - 1) / 2 * (jacobian - np.eye(order))
    held, share = np.eye(order, width), np.linalg.inv(total)
    m, v = held + share @ (network.m - held), share @ network.v
    # More rows of the same smooth path are no more evidence against the prior.
    return train(replace(network, m=m, v=v, damping=0.0), fine, decay * stride, None, steps)
