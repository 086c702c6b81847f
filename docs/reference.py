"""Write docs/config.md. Keys, values and defaults come from the settings' types."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from dynsrm.families import FAMILIES
from dynsrm.families.base import ModelClass
from dynsrm.readers.source import FileSource
from dynsrm.study import Study
from dynsrm.systems import SYSTEMS
from dynsrm.systems.base import Flow
from dynsrm.systems.user import UserSystem

PAGE = Path(__file__).with_name("config.md")

# `Class.key` takes precedence over `key`.
MEANINGS = {
    "seed": "Seeds the data, the splits and each class",
    "state_bound": "B, a physical limit on the state's norm, known before the data. Predictions are clipped to it",
    "loss": "`euclidean`, `squared`, `l1`, `{name: lp, p: 3}`, or `{name: huber, threshold: 1, per_coordinate: false}`",
    "feedthrough": "Predicting `states[t]` may use `inputs[t]`. In closed-loop data that leaks the answer",
    "device": "See [clusters](clusters.md#gpus)",
    "warmup": "Measured rows that start a free run. Default: a tenth of the typical length, from 1 to 50",
    "horizon": "Steps of a free run that validation and the tube cover. Default: the rest of a typical trajectory, up to 2,000 with inputs; without, twice the time that the states stay correlated, from 5 to 100",
    "select": "See [choosing](choosing.md#how-the-winner-is-picked)",
    "penalty": "The penalty of kernel, linear and glm classes: [Theorem 3, or Theorem 2 by sampling](method.md)",
    "sign_draws": "Sign vectors for `penalty: monte_carlo`",
    "confidence": "Of each claim on its own",
    "classes": "The hierarchy. A list value gives one class per entry, and lists multiply. Default: [sized from the data](choosing.md)",
    "test_share": "Set aside when there is no `test_data`. 0 trains on everything",
    "assume_glm": "You vouch for x⁺ = σ(Θx) + Gaussian noise, measured exactly",
    "effort": "The size of the default hierarchy",
    "independent": "Whether the trajectories are [separate trials](claims.md#independence)",
    "file": "A path, a glob, or a list of those",
    "states": "The signals to predict: names, or positions from 0. Default, for an array: its other channels",
    "FileSource.inputs": "The signals that drive them",
    "trajectory": "The column that names each trajectory",
    "time": "The time column, which is then checked",
    "rows": "`[first, end]` of each file's data rows, from 0, the end excluded, before `every`",
    "every": "Keep every k-th state, and average the inputs in between",
    "variable": "The matrix or cell array whose channels `states` picks",
    "time_axis": "Of that variable. Default: the longer axis",
    "sheet": "A workbook's sheet. Default: the only one with numbers",
    "decimal": "The decimal mark, where the file leaves it open",
    "time_format": "The form of the dates, as for `strptime`, where the file leaves it open",
    "dt": "The sampling period",
    "trajectories": "How many",
    "steps": "Transitions in each",
    "noise": "The measurement noise's standard deviation",
    "start_std": "Of the Gaussian, before it is cut",
    "UserSystem.start": "`{low: [...], high: [...]}`, a box of uniform first states",
    "start": "The first state. Default: 0",
    "inputs": "The number of white Gaussian inputs",
    "input_std": "Their standard deviation",
    "reads": "Data files that the function reads, so that editing them reruns it",
    "link": "σ",
    "slope": "Of the leaky ReLU below 0. Default: 0.5",
    "theta": "Θ, row by row. Default: random",
    "dimension": "Of a random Θ. Default: 5",
    "GlmSystem.rho": "Of a random Θ. Default: 0.5",
    "skew": "Above 1, a random Θ is rescaled diagonally: still stable, with a larger norm",
    "process_noise": "Its standard deviation",
    "distribution": "Of that noise",
    "input_matrix": "Θᵤ. Default: random",
    "history": "Past rows of states and inputs that a prediction uses",
    "scale": "Standardise the signals first. Default: false for the kernels, `relu_net` and `glm`",
    "gamma": "γ",
    "norm": "The cap",
    "tolerance": "Take the smallest norm whose training error is this close to the optimum, as a share of the error of predicting zero. Default: 0.004 under `select: srm`, else 0",
    "centres": "Default: all samples up to 2,500; beyond that, 800 Nyström centres",
    "degree": "The highest power",
    "offset": "The kernel's constant",
    "depth": "Weight matrices",
    "width": "Units in a hidden layer",
    "method": "See [generalised linear systems](glm.md)",
    "option": "`glmtron`: the last iterate (1, the default) or a random one (2)",
    "schedule": "`glmtron`: the step. Default: `safe`",
    "step": "`glmtron`: a step of your own",
    "Glm.iterations": "`glmtron`: m. Default: 1,000",
    "rho": "`glmtron`: the system's ρ, for the paper's schedules",
    "radius": "`glmtron`: its R. Default: d/(1 − ρ)",
    "StateSpace.free_run_steps": "The length of its training runs. Default: 1,250 with inputs, else 40",
    "free_run_steps": "Refine the fit on free runs of this length",
    "midpoint": "Fit the increment at the step's midpoint",
    "search_samples": "Samples on which the metric is learned",
    "trigonometric": "Add sines and cosines of the states and of their differences",
    "form": "The next state, or the time derivative",
    "criterion": "What decides the number of terms",
    "terms": "The most terms in an equation. Default: 150",
    "order": "Hidden states",
    "decay": "How strongly the units' weights are held back",
    "observer": "Train with an observer gain of this decay",
    "restarts": "Models whose median is the prediction",
    "tries": "Starts that are screened for each restart",
    "iterations": "The most Levenberg–Marquardt steps of a restart",
}

INTRODUCTION = """\
# Config reference

<!-- Written by docs/reference.py. -->

```yaml
experiments:
  my_name:                           # writes results/my_name/
    data: {system: duffing, trajectories: 140}
    test_data: {trajectories: 1000}  # optional; it inherits the other keys of `data`
    sweep: {trajectories: [35, 70, 140], seed: [0, 1]}  # optional
    classes:                         # optional
      - {family: gaussian_kernel, gamma: [1e-2, 0.1, 1], norm: 20}
```

Unknown and repeated keys are errors. Paths are relative to the config file. `--configfile` replaces
the default experiments; it does not add to them. A `sweep` repeats the experiment for each value of
one numeric key of `data` and each seed, and fits slopes in log–log axes.
"""

OWN_SYSTEM = """\
`system: my_system.py:step` names a function from one state to the next. It may also take the
arguments `u`, `dt` and `rng`. Draw any noise from `rng`, and keep nothing between calls: the claims
take its trajectories to be independent.

```python
def start(rng):
    return rng.uniform(-1, 1, 2)


def step(x, rng):
    return [x[1], 0.9 * x[1] - 0.5 * x[0] ** 3 + rng.uniform(-0.01, 0.01)]
```
"""
SIGNS = {
    "exclusiveMinimum": ">",
    "gt": ">",
    "minimum": "≥",
    "ge": "≥",
    "exclusiveMaximum": "<",
    "lt": "<",
    "maximum": "≤",
    "le": "≤",
}


def _values(schema: dict[str, Any]) -> str:
    if "anyOf" in schema:
        return " or ".join(filter(None, map(_values, schema["anyOf"])))
    if "enum" in schema:
        return ", ".join(f"`{_shown(value)}`" for value in schema["enum"])
    kind = {"null": "", "array": "list", "string": "text"}.get(
        schema.get("type", "null"), schema.get("type")
    )
    limits = ", ".join(f"{sign} {schema[key]:,}" for key, sign in SIGNS.items() if key in schema)
    return f"{kind} {limits}".strip()


def _shown(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(getattr(value, "name", value))


def table(kind: type[BaseModel], known: type[BaseModel] | None = None) -> str:
    """The keys of `kind`, without those that `known` has with the same default."""
    schema, rows = kind.model_json_schema()["properties"], []
    for key, field in kind.model_fields.items():
        inherited = (
            known and key in known.model_fields and known.model_fields[key].default == field.default
        )
        if key in ("family", "system") or inherited or (key == "scale" and known):
            continue
        default = (
            "required"
            if field.is_required()
            else ""
            if field.default in (None, ())
            else f"`{_shown(field.default)}`"
        )
        meaning = MEANINGS.get(f"{kind.__name__}.{key}") or MEANINGS[key]
        rows.append(f"| `{key}` | {_values(schema[key])} | {default} | {meaning} |\n")
    return "| Key | Values | Default | Meaning |\n|---|---|---|---|\n" * bool(rows) + "".join(rows)


def _entries(registry: dict[str, Any], known: type[BaseModel]) -> list[str]:
    return [
        f"### `{name}`\n\n{kind.__doc__.splitlines()[0]}\n\n{table(kind, known)}".rstrip() + "\n"
        for name, kind in registry.items()
    ]


def page() -> str:
    parts = [
        INTRODUCTION,
        f"## An experiment\n\n{table(Study)}",
        f"## Data from files\n\n[Files](files.md) describes the formats.\n\n{table(FileSource)}",
        f"## Data from a system\n\n{table(Flow)}",
        *_entries(SYSTEMS, Flow),
        f"### Your own function\n\n{OWN_SYSTEM}\n{table(UserSystem, Flow)}",
        f"## Classes\n\nEvery `family` has:\n\n{table(ModelClass)}",
        *_entries(FAMILIES, ModelClass),
    ]
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
