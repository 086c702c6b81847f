"""A folder with a config, on which tests run the real workflow."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import yaml

ROOT = Path(__file__).parents[1]

SMALL = {
    "data": {"system": "double_pendulum", "trajectories": 25},
    "test_data": {"trajectories": 60},
    "state_bound": 2.26,
    "select": "srm",
    "classes": [{"family": "gaussian_kernel", "gamma": [0.01, 1], "norm": 20}],
}


class Project:
    def __init__(self, folder, own_code=False):
        self.folder, self.root = folder, ROOT
        self.results = folder / "results" / "trial"
        folder.mkdir(exist_ok=True)
        if own_code:
            self.root = folder / "clone"
            for name in ("workflow", "profiles", "envs"):
                shutil.copytree(ROOT / name, self.root / name)
            shutil.copy(ROOT / "Snakefile", self.root)

    def command(self, *options):
        snakemake = [sys.executable, "-m", "snakemake", "--snakefile", self.root / "Snakefile"]
        return [*snakemake, "--configfile", "my.yaml", "--cores", "2", *options]

    def configure(self, experiment):
        text = yaml.safe_dump({"experiments": {"trial": experiment}}, sort_keys=False)
        (self.folder / "my.yaml").write_text(text)

    def run(self, experiment=None, *options, succeed=True):
        """Run, and note in `trained` the classes that were fitted, first fits and refits alike."""
        if experiment is not None:
            self.configure(experiment)
        before = self.fits()
        done = subprocess.run(
            self.command(*options), cwd=self.folder, capture_output=True, text=True
        )
        self.output = done.stdout + done.stderr
        assert (done.returncode == 0) == succeed, self.output
        changed = self.fits().items() - before.items()
        self.trained = sorted({path.parent.name.rpartition("-")[0] for path, _ in changed})
        return self

    def fits(self):
        return {path: path.stat().st_mtime_ns for path in self.results.rglob("fit.json")}

    def forget(self):
        shutil.rmtree(self.folder / ".snakemake")
        return self

    @property
    def summary(self):
        return pd.read_csv(self.results / "summary.csv").drop(columns="fit_seconds")

    @property
    def claims(self):
        claims = json.loads((self.results / "certificates.json").read_text())
        return {claim["kind"]: claim for claim in claims}
