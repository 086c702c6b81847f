"""The `state_space` classes that compete when the user lists none."""

from dataclasses import replace

from dynsrm.families.situation import Proposals, Situation

# With fewer transitions, one network's error is mostly the luck of its start.
FEWEST_TO_RACE = 10_000


def default_classes(situation: Situation) -> Proposals:
    """The median of many unlike networks; or, with many readings, the best of a race."""
    stride = situation.sizes.oversampling
    situation = replace(situation, sizes=situation.sizes.strided())
    sizes, by_effort, n = situation.sizes, situation.by_effort, situation.sizes.states
    suited = situation.long and sizes.transitions >= 150 and n <= 12 and sizes.inputs <= 20
    # Several states without inputs are served better by the other families.
    if not (suited and situation.can_validate) or (
        n > 1 and not sizes.inputs and situation.effort != "thorough"
    ):
        return

    def between(few: float, many: float) -> int:
        return round(situation.by_size(few, many))

    entry = {"order": "auto", "decay": between(30, 3), "stride": stride}
    effort, plenty = situation.effort, sizes.transitions >= FEWEST_TO_RACE
    if not sizes.inputs or plenty:
        fewest = by_effort(1, 1, 5)
        restarts = fewest if sizes.inputs else between(by_effort(3, 13, 41), fewest) | 1
        tries = max(between(1, by_effort(3, 9, 12)) // by_effort(restarts, restarts, 1), 1)
        yield entry | {
            "width": between(8, by_effort(8, 12, 14)),
            "cubic": 2 * (tries > 1),
            "restarts": restarts,
            "tries": tries,
            "iterations": between(60, by_effort(40, 100, 200)),
        }
    if not sizes.inputs:
        return
    if by_effort(stride == 1 and not plenty, not plenty, True):
        # Each further state makes every restart dearer.
        count = between(by_effort(5, 20, 60), by_effort(3, 7, 20)) / n ** (1 / 3)
        steps = by_effort(24, 50, 80)
        yield entry | {"varied": True, "restarts": max(round(count), 3), "iterations": steps}
    if stride > 1 or (plenty and effort != "quick"):
        # Friction or a controller make long runs too sensitive to learn from.
        yield entry | {
            "order": n + 1,
            "free_run_steps": between(100, 200),
            "restarts": between(by_effort(1, 5, 13), 1) | 1,
            "tries": between(1, 3),
            "iterations": by_effort(40, 60, 120),
        }
