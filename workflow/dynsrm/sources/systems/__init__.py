"""The simulated systems. A new one is a class in this folder and a line in `SYSTEMS`."""

from collections.abc import Mapping
from typing import Any

from dynsrm.settings import parse, pick
from dynsrm.sources.systems.glm_system import GlmSystem
from dynsrm.sources.systems.oscillators import (
    DampedPendulum,
    Duffing,
    Lorenz,
    LotkaVolterra,
    ToggleSwitch,
    VanDerPol,
)
from dynsrm.sources.systems.pendulums import DoublePendulum, TriplePendulum
from dynsrm.sources.systems.system import System
from dynsrm.sources.systems.user import UserSystem

SYSTEMS: dict[str, type[System]] = {
    "double_pendulum": DoublePendulum,
    "triple_pendulum": TriplePendulum,
    "glm": GlmSystem,
    "van_der_pol": VanDerPol,
    "duffing": Duffing,
    "lorenz": Lorenz,
    "lotka_volterra": LotkaVolterra,
    "damped_pendulum": DampedPendulum,
    "toggle_switch": ToggleSwitch,
}


def parse_system(given: Mapping[str, Any], place: str) -> System:
    if ".py" in str(given["system"]):
        return parse(UserSystem, given, place)
    return pick(SYSTEMS, "system", given, place)
