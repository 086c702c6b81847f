"""Many structs or groups with the same fields, each of which is one recording."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.data.signals import matches
from dynsrm.sources.files.table import Table

# So many structs with the same fields may still be the signals of one recording.
MOST_SIBLINGS = 8


def records_table(
    path: Path, arrays: Mapping[str, Any], wanted: Sequence[str], variable: str | None
) -> Table | None:
    """A trajectory for each struct within `variable`, if the file is laid out so.

    The fields are the columns. Each level of nesting whose names differ gives a column of labels.
    """
    if variable in arrays or any(matches(name, list(arrays)) for name in wanted):
        return None
    records: dict[tuple[str, ...], dict[str, Array]] = defaultdict(dict)
    for name, values in arrays.items():
        *parents, field = re.split(r"[./]", name)
        inside = not variable or name.startswith((f"{variable}.", f"{variable}/"))
        if parents and inside and np.ndim(values) == 1 and isinstance(values, np.ndarray):
            records[tuple(parents)][field] = values
    counts = Counter(field for fields in records.values() for field in fields)
    named = [field for name in wanted for field in counts if matches(name, [field])]
    if not counts or not (named or variable or max(counts.values()) > MOST_SIBLINGS):
        return None
    main = named[0] if named else counts.most_common(1)[0][0]
    chosen = {parents: fields for parents, fields in records.items() if main in fields}
    lengths = np.array([len(fields[main]) for fields in chosen.values()])
    columns = {
        field: np.concatenate([fields[field] for fields in chosen.values()])
        for field in counts
        if all(len(fields.get(field, ())) == len(fields[main]) for fields in chosen.values())
    }
    others = [field for field in counts if field not in columns]
    for level, labels in enumerate(zip(*chosen, strict=False)):
        if len(set(labels)) > 1:
            stems = {re.sub(r"[\d_]*$", "", label) for label in labels}
            name = stems.pop() if len(stems) == 1 else ""
            name = name if name and name not in columns else f"level{level}"
            columns[name] = np.repeat(np.array(labels, object), lengths)
    return Table(path, list(columns), list(columns.values()), lengths=lengths, others=others)
