import os
import shutil
import subprocess
import sys
import tomllib

import pytest
import yaml

import dynsrm
from dynsrm.compute import devices
from tests.project import ROOT

PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


def python(*arguments, **options):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("name", ["cpu", "cuda"])
def test_the_conda_environments_list_the_projects_dependencies(name):
    *conda, pip = yaml.safe_load((ROOT / "envs" / f"{name}.yaml").read_text())["dependencies"]
    project = PYPROJECT["project"]
    listed = [spec.replace("pytorch-cpu", "torch").replace(" ", "") for spec in conda + pip["pip"]]
    wanted = [*project["dependencies"], *project["optional-dependencies"]["torch"]]
    wanted += ["pip", f"python{project['requires-python']}"]
    assert sorted(listed) == sorted(spec.replace(" ", "") for spec in wanted)


def test_the_command_tells_its_version():
    code = "from dynsrm.cli import main; main()"
    assert python("-c", code, "--version") == f"dynsrm {dynsrm.__version__}\n"


def test_identify_and_load_need_neither_torch_nor_fcntl(tmp_path):
    code = """
import sys
sys.modules["torch"] = sys.modules["fcntl"] = None
import numpy as np, dynsrm
states = np.random.default_rng(0).normal(size=(30, 1, 1)) * 0.5 ** np.arange(5)[:, None]
classes = [{"family": "linear"}, {"family": "relu_net", "width": 2}]
dynsrm.identify(states, classes=classes).model.save("model.nc")
print(dynsrm.load("model.nc").simulate([[1.0]], steps=1)[-1, 0])
try:
    dynsrm.identify(states, classes=[{"family": "relu_net", "depth": 3}])
except dynsrm.InputError as error:
    print(error)
"""
    step, refusal = python("-c", code, cwd=tmp_path).splitlines()
    assert float(step) == pytest.approx(0.5, abs=1e-3)
    assert "`relu_net` needs torch" in refusal
    assert "pip install" in refusal


def test_without_torch_cuda_says_how_to_get_it_and_auto_takes_the_cpu(swings, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(dynsrm.InputError, match=r"`device: cuda` needs torch.*pip install"):
        dynsrm.identify(swings, classes={"family": "linear"}, device="cuda")
    with devices.acquire("auto", gains=True) as device:
        assert device.name is None


def test_a_wheels_jobs_import_dynsrm_and_nothing_beside_it(tmp_path):
    shutil.copytree(ROOT / "workflow" / "dynsrm", tmp_path / "dynsrm")
    (tmp_path / "neighbour.py").touch()
    included = PYPROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]
    stand_in = tmp_path / included["workflow/packaged_dynsrm.py"]
    stand_in.parent.mkdir(parents=True)
    shutil.copy(ROOT / "workflow" / "packaged_dynsrm.py", stand_in)
    code = (
        "import dynsrm.errors, importlib.util\n"
        "print(dynsrm.errors.__file__, importlib.util.find_spec('neighbour'))"
    )
    found = python("-SP", "-c", code, env=os.environ | {"PYTHONPATH": str(stand_in.parent)})
    assert found == f"{tmp_path / 'dynsrm' / 'errors.py'} None\n"
