"""CPU time and peak memory of every part, each beside a peer or a floor from the same run.

Usage: python benchmarks/speed.py [PART ...]. Without any, all parts run.
"""

import sys
import warnings
from importlib import import_module

PARTS = {
    "speed_commands": ("start", "first", "cores", "interfaces", "equations", "uneven"),
    "speed_service": ("check", "certify", "live", "export"),
    "speed_stages": ("readers", "claims", "report"),
    "speed_families": ("peers", "steps", "orbits", "families"),
}

if __name__ == "__main__":
    modules = {part: module for module, parts in PARTS.items() for part in parts}
    if unknown := set(sys.argv[1:]) - set(modules):
        sys.exit(f"There is no part {unknown.pop()}. The parts are {', '.join(modules)}.")
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or modules:
        getattr(import_module(modules[part]), part)()
