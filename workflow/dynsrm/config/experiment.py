"""A config file: named experiments, each a study with its data."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import yaml
from pydantic import Field, model_validator

from dynsrm.config.study import Study
from dynsrm.data.origin import Origin
from dynsrm.errors import InputError
from dynsrm.settings import Record, Settings, parse
from dynsrm.sources.files.file_source import FileSource
from dynsrm.sources.registry import AnySource, parse_source
from dynsrm.sources.systems.user import UserSystem

NAME = r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}"
MOST_REPEATS = 1000
# How a sweep names one of a simulator's `arguments`.
ARGUMENT = "arguments."
PASTED = {
    r"^```": "a code fence is no part of a config. Remove it.",
    r"^ *\t\s*?\w+:": "it is indented with a tab. Indent with spaces.",
    r"^ *(\w+:)?\u00a0": "it has a no-break space. Type an ordinary one.",
}


class Experiment(Study):
    """`test_data` is complete here: it has inherited from `data`."""

    data: AnySource
    test_data: AnySource | None = None
    sweep: "Sweep | None" = Field(None, exclude=True)

    @model_validator(mode="after")
    def _test_data_are_new(self) -> Self:
        if self.test_data and (path := self.data.shares_rows_with(self.test_data)):
            raise ValueError(
                f"`data` and `test_data` share rows of {path}. Give `test_data` a `file`, `rows` "
                "or `states` of its own, or remove it to use `test_share`."
            )
        return self

    @property
    def origin(self) -> Origin:
        return self.data.origin(self.seed).with_test(
            self.test_data.origin(self.seed) if self.test_data else None
        )


class Sweep(Record):
    """The experiment again for each of the `sizes` of one key of `data`, and each seed."""

    key: str
    sizes: list[float]
    repeats: list[Experiment]


class _Config(Settings):
    experiments: dict[Any, Any]


def parse_experiment(given: Any, folder: Path, place: str) -> Experiment:
    """Validate one experiment, whose paths are relative to `folder`."""
    if isinstance(given, Mapping) and "data" in given:
        original = given
        _refuse_misplaced_keys(given, place)
        sources = {"data": parse_source(given["data"], f"{place}.data")}
        if given.get("test_data") is not None:
            merged = _inherit(given["data"], given["test_data"])
            sources["test_data"] = parse_source(merged, f"{place}.test_data")
        try:
            given = {**given, **{key: source.located(folder) for key, source in sources.items()}}
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        if given.get("sweep") is not None:
            given = {**given, "sweep": _parse_sweep(original, folder, place)}
    return parse(Experiment, given, place)


def _refuse_misplaced_keys(given: Mapping[str, Any], place: str) -> None:
    for key in given.keys() & FileSource.model_fields.keys():
        raise InputError(f"{place}.{key}: belongs under `data`. Indent it further.")
    if isinstance(given["data"], Mapping):
        for key in given["data"].keys() & Experiment.model_fields.keys():
            raise InputError(f"{place}.data.{key}: belongs beside `data`. Indent it less.")


def _parse_sweep(given: Mapping[str, Any], folder: Path, place: str) -> Sweep:
    once = {key: value for key, value in given.items() if key != "sweep"}
    seed = parse_experiment(once, folder, place).seed
    lists = dict(given["sweep"]) if isinstance(given["sweep"], Mapping) else {}
    seeds = lists.pop("seed", [seed])
    if isinstance(nested := lists.get("arguments"), Mapping):
        del lists["arguments"]
        lists |= {f"{ARGUMENT}{name}": values for name, values in nested.items()}
    if len(lists) != 1 or not all(isinstance(v, list) and v for v in (seeds, *lists.values())):
        raise InputError(
            f"{place}.sweep: give a list for one key of `data`, and optionally one for `seed`, as "
            "in `{steps: [1000, 10000], seed: [0, 1, 2]}`."
        )
    [(key, sizes)] = lists.items()
    if len(sizes) * len(seeds) > MOST_REPEATS:
        raise InputError(f"{place}.sweep: there are more than {MOST_REPEATS} repeats. List fewer.")
    arguments = once["data"].get("arguments") or {}
    key = (
        f"{ARGUMENT}{key}" if key in arguments and key not in UserSystem.model_fields else str(key)
    )
    name = key.removeprefix(ARGUMENT)
    changes = [{key: s} if name == key else {"arguments": {**arguments, name: s}} for s in sizes]
    repeats = [
        parse_experiment(
            {**once, "seed": seed, "data": {**once["data"], **change}}, folder, f"{place}.sweep"
        )
        for change in changes
        for seed in seeds
    ]
    dumps = (repeat.data.model_dump() for repeat in repeats)
    values = [data[key] if name == key else data["arguments"][name] for data in dumps]
    if not all(isinstance(value, int | float) for value in values):
        raise InputError(f"{place}.sweep.{key}: a sweep runs over numbers. Choose a numeric key.")
    if len({(value, repeat.seed) for value, repeat in zip(values, repeats, strict=True)}) < len(
        values
    ):
        raise InputError(f"{place}.sweep: a value is listed twice. Remove one.")
    return Sweep(key=key, sizes=values, repeats=repeats)


def _inherit(data: Mapping[str, Any], test_data: Any) -> Any:
    if not isinstance(test_data, Mapping):
        return test_data
    other_kind = ({"system", "file"} & set(test_data)) - set(data)
    return test_data if other_kind else {**data, **test_data}


def parse_config(given: Any, folder: Path) -> dict[str, Experiment]:
    """Validate every experiment of a config."""
    experiments = parse(_Config, given or {}).experiments
    if not experiments:
        raise InputError("experiments: is empty. Add an experiment.")
    folders: set[str] = set()
    for name in map(str, experiments):
        if not re.fullmatch(NAME, name):
            raise InputError(
                f"experiments: the name {name!r} cannot be a folder under results/. Use up to 100 "
                "letters, digits, `_`, `-` and `.`, starting with a letter or a digit."
            )
        if name.lower() in folders:
            raise InputError(f"experiments: {name!r} differs from another only in case. Rename it.")
        folders.add(name.lower())
    return {
        str(name): parse_experiment(settings, folder, f"experiments.{name}")
        for name, settings in experiments.items()
    }


class _StrictLoader(yaml.SafeLoader):
    """YAML readers let the last of two equal keys win, which would lose an experiment."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                line = key.start_mark.line + 1
                raise InputError(f"line {line}: `{key.value}` is given twice. Remove one.")
            seen.add(str(key.value))
        return node


def _refuse_pasted_marks(text: str) -> None:
    """YAML reports these obscurely, or on a later line."""
    for pattern, problem in PASTED.items():
        if found := re.search(pattern, text, re.MULTILINE):
            raise InputError(f"line {text.count(chr(10), 0, found.start()) + 1}: {problem}")


def read_yaml(path: Path) -> Any:
    try:
        text = path.read_text(encoding="utf-8-sig")
        _refuse_pasted_marks(text)
        return yaml.load(text, _StrictLoader)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give the path of a config file.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8, which Snakemake needs. Save it as UTF-8.") from None
    except InputError as error:
        raise InputError(f"{path}, {error}") from None
    except Exception as error:  # A tag such as !!bool fails with any kind of exception.
        raise InputError(f"{path} is not valid YAML: {error}") from None


def read_config(paths: Sequence[Path], merged: Any = None) -> dict[str, Experiment]:
    """The experiments of a config file, or of `merged`, Snakemake's blend of several."""
    contents = [read_yaml(path) for path in paths]
    folder = paths[-1].absolute().parent if paths else Path.cwd()
    try:
        return parse_config(merged or contents[-1], folder)
    except InputError as error:
        raise InputError(f"{paths[-1] if paths else '--config'}:\n{error}") from None
