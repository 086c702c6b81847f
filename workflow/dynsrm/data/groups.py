"""Groups: trajectories that share a subject, a day or a rig are one unit of independence."""

from dataclasses import replace
from typing import Any

import numpy as np

from dynsrm.data.origin import Independence
from dynsrm.data.trajectories import Trajectories
from dynsrm.errors import InputError


def with_groups(data: Trajectories, given: Any) -> Trajectories:
    """`data` with a caller's label for each trajectory. Labels are compared as text."""
    import pandas as pd

    labels = np.asarray(given, dtype=object)
    if labels.ndim != 1:
        raise InputError("`groups` must be a flat list, with a label for each trajectory.")
    if len(labels) != len(data):
        raise InputError(
            f"`groups` has {len(labels):,} labels for {len(data):,} trajectories. Give one for "
            "each trajectory, not for each row."
        )
    codes: dict[str, int] = {}
    groups = []
    for index, label in enumerate(labels):
        if not pd.api.types.is_scalar(label) or pd.isna(label):
            raise InputError(f"`groups[{index}]` is {label!r:.40}. Give a name or a number.")
        whole = isinstance(label, float | np.floating) and float(label).is_integer()
        groups.append(codes.setdefault(str(int(label) if whole else label), len(codes)))
    return replace(data, groups=np.array(groups, int), group_labels=tuple(codes))


def why_not_new(test: Trajectories, train: Trajectories, declared: Independence) -> str | None:
    """Why separate test data cannot stand for new groups."""
    if train.groups is not None and test.groups is None and declared == "auto":
        return "The training data have groups, and these have none. Give their groups too."
    if shared := sorted(_labels(test) & _labels(train)):
        return (
            f'These share the group "{shared[0]}" with the training data. Test on other groups, '
            "or relabel them if they only share a name."
        )
    return None


def _labels(data: Trajectories) -> set[str]:
    if data.groups is None or not data.group_labels:
        return set()
    return {data.group_labels[code] for code in np.unique(data.groups)}
