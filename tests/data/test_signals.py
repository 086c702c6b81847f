from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import dynsrm
from dynsrm.data.signals import matches

LINEAR = {"family": "linear"}


@pytest.mark.parametrize(
    ("wanted", "given", "found"),
    [
        ("t", ["T [K]", "t [s]"], [1]),
        ("flow rate", ["Flow_Rate (l/s)"], [0]),
        ("p [MW]", ["p [mW]", "P [W]", "p [MW]"], [2]),
        ("force (left)", ["force (right) [N]", "force (left) [N]"], [1]),
        ("x", ["x [m]", "x [mm]"], [0, 1]),
    ],
)
def test_case_and_units_matter_only_where_they_tell_names_apart(wanted, given, found):
    assert matches(wanted, given) == found


def walk(heading, seed=0):
    return pd.DataFrame({heading: np.random.default_rng(seed).normal(size=80).cumsum()})


@pytest.mark.parametrize("heading", ["power [MW]", "Power (W)", "other [MW]"])
def test_a_frame_in_another_unit_is_refused(heading):
    model = dynsrm.identify(walk("power"), classes=LINEAR).model
    model = replace(model, signals=model.signals.model_copy(update={"units": {"power": "mW"}}))
    assert np.array_equal(model.predict(walk("Power (mW)"))[1:], model.predict(walk("power"))[1:])
    for given in (walk(heading), walk(heading)[heading]):
        with pytest.raises(dynsrm.InputError, match="Convert"):
            model.predict(given)
        with pytest.raises(dynsrm.InputError, match="Convert"):
            model.simulate(given[:1], steps=3)
        with pytest.raises(dynsrm.InputError, match="Convert"):
            dynsrm.identify(walk("power [mW]", 1), test_data=given, classes=LINEAR)
        with pytest.raises(dynsrm.InputError, match="Convert"):
            dynsrm.identify([walk("power [mW]", 1), given], classes=LINEAR)
