"""The checks of a system's lines that need no data."""

from collections.abc import Collection, Sequence
from functools import lru_cache

from dynsrm.errors import InputError
from dynsrm.families.equations.parser import Line, parse_line
from dynsrm.families.symbolic.formulas import split_lag
from dynsrm.settings import choices


@lru_cache(64)
def read_lines(texts: tuple[str, ...]) -> tuple[Line, ...]:
    lines: dict[str, Line] = {}
    for number, text in enumerate(texts):
        line = parse_line(text, number)
        if line.name in lines:
            line.refuse(f"`{line.name}` has a line already. Remove one of the two.")
        lines[line.name] = line
    if any(line.kind == "rate" for line in lines.values()):
        for line in lines.values():
            rows = [at for name, at in line.columns.items() if split_lag(name)[1] is not None]
            if line.kind == "map" or rows:
                problem = "rows such as `x[t]` belong to a map. Write a field or a map, not both."
                line.refuse(problem, rows[0] if line.kind != "map" else 0)
    return tuple(lines.values())


def deepest_lag(lines: Sequence[Line]) -> int:
    return max([1, *(split_lag(name)[1] or 0 for line in lines for name in line.columns)])


def check_declarations(
    lines: Sequence[Line], parameters: Sequence[str], own: Sequence[str], initial: Collection[str]
) -> None:
    used, defined = {name for line in lines for name in line.columns}, {n.name: n for n in lines}
    for name in parameters:
        if parameters.count(name) > 1:
            raise InputError(f"parameters: `{name}` is listed twice. Remove one.")
        if name in defined:
            defined[name].refuse(f"`{name}` is also under `parameters`. Remove one of the two.")
        if name not in used:
            others = sorted(used - set(parameters) - set(defined))
            cure = f"Remove it, or mend the spelling. The lines read: {', '.join(others[:20])}."
            raise InputError(
                f"parameters: no line uses `{name}`. {cure if others else 'Remove it.'}"
            )
    for name in own:
        if name not in parameters:
            raise InputError(
                f"per_trajectory: `{name}` is no parameter. {choices(name, parameters)}"
            )
    states = [line.name for line in lines if line.kind != "value"]
    for name in initial:
        if name not in states:
            raise InputError(f"initial: `{name}` is no state. {choices(name, states)}")
