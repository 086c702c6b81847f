"""Give the stored results their fixed names."""

import sys
from pathlib import Path

from dynsrm.pipeline.jobs import plain_errors
from dynsrm.pipeline.publishing import publish

with plain_errors():
    publish(sys.argv[1], *map(Path, sys.argv[2:]))
