import os
import re
import runpy
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import yaml

import dynsrm
from dynsrm.config.experiment import parse_config, read_config
from dynsrm.families import FAMILIES
from tests.examples import driven
from tests.project import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# CI also runs the tutorial in an environment that has the built wheel.
PROGRAMS = Path(os.environ.get("DYNSRM_ENVIRONMENT", sys.prefix)) / "bin"


def blocks(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)
    return [(language, code) for language, code in found if language in languages]


@pytest.mark.parametrize("name", ["tutorial", "api", "equations", "service", "control"])
def test_the_examples_run(tmp_path, name):
    folder = tmp_path / "my data"
    folder.mkdir()
    shutil.copy(ROOT / "examples" / "tank.csv", folder)
    environment = os.environ | {"PATH": f"{PROGRAMS}:{os.environ['PATH']}"}
    examples = blocks(ROOT / "docs" / f"{name}.md", "sh", "python")
    assert examples
    for language, code in examples:
        command = ["bash", "-ec", code] if language == "sh" else [PROGRAMS / "python", "-c", code]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


def test_the_family_in_the_architecture_page_works(monkeypatch, tmp_path):
    [(_, code)] = blocks(ROOT / "docs" / "architecture.md", "python")
    (tmp_path / "ridge.py").write_text(code, encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(FAMILIES, "ridge", import_module("ridge").Ridge)
    states, inputs = driven()
    result = dynsrm.identify(states, inputs, classes={"family": "ridge", "history": 2})
    result.save(tmp_path)
    errors = dynsrm.load(tmp_path / "model.nc").predict(states, inputs) - states
    assert np.nanstd(errors) < 0.3 * states.std()
    assert result.certificates


def test_the_configs_in_the_docs_and_the_examples_are_valid():
    configs = [
        parse_config(yaml.safe_load(code), ROOT)
        for page in PAGES
        for _, code in blocks(page, "yaml")
    ]
    configs += [read_config([path]) for path in (ROOT / "examples").glob("*.yaml")]
    assert len(configs) >= 4


def test_the_config_reference_is_current():
    reference = runpy.run_path(str(ROOT / "docs" / "reference.py"))
    assert reference["PAGE"].read_text(encoding="utf-8") == reference["page"](), (
        "run docs/reference.py"
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\(([\w./-]+)(?:#([\w-]+))?\)", page.read_text(encoding="utf-8")
    ):
        assert (page.parent / target).exists()
        if anchor:
            headings = re.findall(
                r"^#+ (.*)", (page.parent / target).read_text(encoding="utf-8"), re.M
            )
            assert anchor in [
                re.sub("[`,]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
