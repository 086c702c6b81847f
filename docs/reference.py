"""Write docs/config.md. Keys, values, defaults and meanings come from the settings' classes."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from dynsrm.config.descriptions import meanings
from dynsrm.config.study import Study
from dynsrm.families import FAMILIES
from dynsrm.families.base import ModelClass
from dynsrm.sources.files.file_source import FileSource
from dynsrm.sources.systems import SYSTEMS
from dynsrm.sources.systems.system import Flow
from dynsrm.sources.systems.user import UserSystem

PAGE = Path(__file__).with_name("config.md")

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
one numeric key of `data`, or one of its `arguments`, and each seed. It fits slopes in log–log axes.
"""

OWN_SYSTEM = """\
`system: my_system.py:step` names a function from one state to the next. It may also take the
arguments `u`, `dt` and `rng`. Draw any noise from `rng`, and keep nothing between calls: the claims
take its trajectories to be independent. `arguments: {stiffness: 0.5}` passes keyword arguments of
your own, and `sweep: {arguments: {stiffness: [0.2, 0.5]}}` varies one.

```python
def start(rng):
    return rng.uniform(-1, 1, 2)


def step(x, rng, stiffness=0.5):
    return [x[1], 0.9 * x[1] - stiffness * x[0] ** 3 + rng.uniform(-0.01, 0.01)]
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
    kind = {"null": "", "array": "list", "object": "mapping", "string": "text"}.get(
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
            if field.default_factory or field.default in (None, ())
            else f"`{_shown(field.default)}`"
        )
        meaning = meanings(kind).get(key, "").removesuffix(".")
        rows.append(f"| `{key}` | {_values(schema[key])} | {default} | {meaning} |\n")
    return "| Key | Values | Default | Meaning |\n|---|---|---|---|\n" * bool(rows) + "".join(rows)


def _summary(kind: type) -> str:
    """The first paragraph of its docstring."""
    return " ".join(kind.__doc__.split("\n\n")[0].split())


def _entries(registry: dict[str, Any], known: type[BaseModel]) -> list[str]:
    return [
        f"### `{name}`\n\n{_summary(kind)}\n\n{table(kind, known)}".rstrip() + "\n"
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
