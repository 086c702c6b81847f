"""Refining sections by the squared error of their free runs, and judging how well that holds."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.autocorrelation import rows_per_independent
from dynsrm.data.segments import Segments
from dynsrm.dynamics.shaped import InputShapes, add_features
from dynsrm.families.linear_state_space.sections import Sections
from dynsrm.solvers.levenberg_marquardt import Shooting, solve_shooting
from dynsrm.solvers.solution import Solution

# The precisions of the gains, the starts and the features' weights, for signals of unit variance.
DECAY, START_DECAY, SHAPE_DECAY = 1.0, 0.3, 100.0
TOLERANCE, PATIENCE = 0.004, 3
FOLDS = 6


@dataclass(frozen=True)
class Fit:
    """A model, and the first state of each of the `segments` that it is fitted to."""

    sections: Sections
    segments: Segments
    starts: Array
    features: Array

    @classmethod
    def started(cls, sections: Sections, segments: Segments) -> "Fit":
        """With the starts that suit the model best."""
        size, n = sections.size, len(sections.c)
        starts = np.zeros((len(segments.lengths), size))
        features = sections.features(segments)
        residuals = sections.run(segments, features, starts)[0]
        responses, power = sections.c[:, :size], sections.transitions.mean(axis=0)
        while len(responses) < n * segments.lengths.max() and np.abs(power).max() > 1e-9:
            responses, power = np.vstack([responses, responses @ power]), power @ power
        ridge = 1e-2 * np.var(residuals) + 1e-12
        for length in np.unique(segments.lengths):
            chosen, seen = np.flatnonzero(segments.lengths == length), responses[: n * length]
            errors = residuals.ravel()[n * segments.edges[chosen] + np.arange(len(seen))[:, None]]
            gram = seen.T @ seen
            gram += (ridge + 1e-14 * gram.max()) * np.eye(size)
            starts[chosen] = -np.linalg.solve(gram, seen.T @ errors).T
        return cls(sections, segments, starts, features)

    def on(self, segments: Segments) -> "Fit":
        return self if segments.same_rows(self.segments) else Fit.started(self.sections, segments)

    def run(self) -> tuple[Array, Array]:
        """The residuals, and the states without the idle one."""
        residuals, states = self.sections.run(self.segments, self.features, self.starts)
        return residuals, states[:, : self.sections.order]

    @cached_property
    def error(self) -> float:
        """The mean squared residual."""
        return float(np.nan_to_num(np.mean(self.run()[0] ** 2), nan=np.inf, posinf=np.inf))

    def behind(self, shapes: InputShapes, weights: Array) -> "Fit":
        """The same linear part, behind those `shapes`."""
        angles = np.broadcast_to(
            self.sections.angles, (1 + bool(shapes.level.size), self.sections.size)
        )
        sections = replace(self.sections, angles=angles, shapes=shapes, weights=weights)
        return Fit.started(sections, self.segments)

    def shaped_segments(self) -> Segments:
        """The segments, with the inputs as they reach the linear part."""
        if not self.sections.shapes:
            return self.segments
        given = self.segments.inputs, self.features
        return replace(self.segments, inputs=add_features(*given, self.sections.weights))

    def _problem(self) -> tuple[Shooting, Array]:
        """In θ divided by a scale, which gives all the Jacobian's columns about one length."""
        sections, segments, size = self.sections, self.segments, self.sections.size
        free = sections.free.astype(float)
        buffer = np.empty((segments.states.size, len(free)))
        errors = sections.run(segments, self.features, self.starts, buffer, free)[0]
        lengths = np.sqrt(np.einsum("ij,ij->j", buffer, buffer)[:-size] / len(buffer))
        scale = 1 / np.maximum(lengths, 1e-2)
        columns = free * np.append(scale, np.ones(size))

        def residuals(theta: Array, starts: Array) -> Array:
            return (
                sections.with_theta(theta * scale).run(segments, self.features, starts)[0].ravel()
            )

        def jacobian(theta: Array, starts: Array) -> Array:
            sections.with_theta(theta * scale).run(segments, self.features, starts, buffer, columns)
            return buffer

        decay = DECAY * scale**2 * (np.arange(len(scale)) >= sections.angles.size)
        if count := sections.weights.size:
            # Errors that drift are less evidence for a bend than as many white ones.
            decay[-count:] *= SHAPE_DECAY / DECAY * rows_per_independent(errors)
        edges = segments.edges * len(sections.c)
        return Shooting(residuals, jacobian, edges, decay, START_DECAY), scale

    def refined(self, most_steps: int) -> Solution["Fit"]:
        problem, scale = self._problem()
        first = self.sections.theta / scale
        solution = solve_shooting(problem, first, self.starts, most_steps, TOLERANCE, PATIENCE)
        sections = self.sections.with_theta(solution.value.theta * scale)
        return solution.with_value(replace(self, sections=sections, starts=solution.value.starts))

    @cached_property
    def optimism(self) -> float:
        """How much the mean squared error grows on a stretch that the fit has not seen.

        Each stretch is left out in turn, and one Gauss–Newton step stands in for the new fit.
        """
        problem, scale = self._problem()
        point, count = (self.sections.theta / scale, self.starts), len(scale)
        residuals, jacobian = problem.residuals(*point), problem.jacobian(*point)
        variance = np.mean(residuals**2) + 1e-20
        for first, end in pairwise(problem.edges):
            own, shared = jacobian[first:end, count:], jacobian[first:end, :count]
            gram = own.T @ own
            gram += (START_DECAY * variance + 1e-13 * gram.max()) * np.eye(len(gram))
            shared -= own @ np.linalg.solve(gram, own.T @ shared)
        folds = np.array_split(jacobian[:, :count], FOLDS)
        grams = np.array([fold.T @ fold for fold in folds])
        parts = np.array_split(residuals, FOLDS)
        gradients = np.array([part @ fold for part, fold in zip(parts, folds, strict=True)])
        whole = grams.sum(axis=0) + np.diag(variance * problem.decay + 1e-9 * len(residuals))
        steps = np.linalg.solve(whole - grams, gradients[..., None])
        growth = np.vdot(steps, 2 * gradients[..., None] + grams @ steps)
        return max(float(growth / len(residuals)), 0)
