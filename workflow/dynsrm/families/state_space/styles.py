"""The ways in which a restart may begin and train, and whose turn it is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dynsrm.data.segments import Segments
from dynsrm.families.linear_state_space.order_search import LinearSearch
from dynsrm.families.state_space.ancestors import Ancestors
from dynsrm.families.state_space.course import Course
from dynsrm.families.state_space.network import Sensors

# Friction or a controller make long runs too sensitive to learn from. These are short enough.
SHORT_STEPS = 100
# The plant may hold an integrator if a linear model keeps this share of its start over a run.
REMEMBERED = 0.05
# A style gets no more turns once its least squared error is this many times the best: after one
# turn, and after several.
BEATEN_AT_ONCE, BEATEN = 25, 5


@dataclass(frozen=True)
class Style:
    """Where a restart begins, and on which runs it trains."""

    ancestors: Ancestors
    course: Course
    order: int


@dataclass(frozen=True)
class Styles:
    """Of networks with up to so many `parameters`, whose courses all end on the `whole`."""

    linear: LinearSearch
    sensors: Sensors
    whole: Segments
    parameters: int
    brief: bool

    def plain(self, orders: Sequence[int], integrator: bool, short: bool = False) -> list[Style]:
        runs = self.linear.runs
        runs = replace(runs, steps=min(SHORT_STEPS, runs.steps)) if short else runs
        course = Course.to(self.whole, runs, self.parameters, self.brief)
        ancestors = Ancestors(self.linear, course.heats, self.sensors, integrator)
        return [Style(ancestors, course, order) for order in orders]

    def varied(self, orders: Sequence[int], integrator: bool) -> list[Style]:
        """Short runs and long ones; those `orders`, and one more than the measured states."""
        least = min(self.whole.states.shape[1] + 1, *orders)
        short = self.plain([least, min(orders)], integrator, short=True)
        high, low, fewest = self.plain([max(orders), min(orders), least], integrator)
        pole = self.linear.refined(self.linear.first_fit(least)).sections.largest_pole
        if pole ** self.whole.lengths.max() > REMEMBERED:
            (fewest,) = self.plain([least], integrator=True, short=True)
        return [short[0], high, fewest, low, short[1]]


class Turns:
    """Each of the `styles` after another, less those that have proved poor on these data."""

    def __init__(self, styles: Sequence[Style]) -> None:
        self.styles, self._last = styles, 0
        self._counts, self._errors = np.zeros(len(styles), int), np.full(len(styles), np.inf)

    def take(self) -> tuple[Style, int]:
        """The next style, and how many turns it has had."""
        factors = np.where(self._counts > 1, BEATEN, BEATEN_AT_ONCE)
        beaten = (self._counts > 0) & (self._errors > factors * self._errors.min())
        self._last = int(np.argmin(np.where(beaten, np.inf, self._counts)))
        self._counts[self._last] += 1
        return self.styles[self._last], int(self._counts[self._last]) - 1

    def report(self, error: float) -> None:
        """The squared error that the last turn ended with."""
        self._errors[self._last] = min(self._errors[self._last], error)
