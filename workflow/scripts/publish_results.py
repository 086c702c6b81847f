"""Give the stored results their fixed names."""

import sys
from pathlib import Path

from dynsrm.pipeline.publishing import publish

publish(sys.argv[1], *map(Path, sys.argv[2:]))
