"""A wheel installs this as `dynsrm.py` beside its copy of the workflow's scripts.

It stands in for the installed package, so that a job in a conda environment can import dynsrm
without the rest of the host's site-packages on its path.
"""

import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

spec = spec_from_file_location("dynsrm", Path(__file__).resolve().parents[2] / "__init__.py")
sys.modules["dynsrm"] = module_from_spec(spec)
spec.loader.exec_module(sys.modules["dynsrm"])
