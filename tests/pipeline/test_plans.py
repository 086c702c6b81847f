import sys
from pathlib import Path

import pytest

from dynsrm.config.experiment import parse_experiment
from dynsrm.data.sizes import Sizes
from dynsrm.pipeline.plans import Plans
from tests.project import ROOT


def plans(experiment, isolated=False):
    return Plans({"trial": parse_experiment(experiment, Path.cwd(), "")}, ROOT, None, isolated)


def test_the_test_datas_job_has_room_for_the_training_data():
    data = {"system": "double_pendulum", "trajectories": 2_000_000}
    large = plans({"data": data, "test_data": {"trajectories": 10}})
    request = large.data_request({"experiment": "trial"}, "test_data")
    assert request.megabytes(1) > 1000 + 2 * 8e-6 * 2_000_000 * 6 * 4


@pytest.mark.parametrize(
    ("torch", "isolated", "gpu"), [(True, False, True), (False, False, False), (False, True, True)]
)
def test_auto_asks_for_a_gpu_only_where_the_job_has_torch(
    tmp_path, monkeypatch, torch, isolated, gpu
):
    monkeypatch.chdir(tmp_path)
    if not torch:
        monkeypatch.setitem(sys.modules, "torch", None)
    classes = [{"family": "gaussian_kernel", "centres": 2500}]
    experiment = {"data": {"system": "double_pendulum"}, "classes": classes}
    plan = plans(experiment, isolated).main["trial"]
    sizes = Sizes.of(plan.experiment.data.load(0, "")).model_copy(update={"transitions": 10**6})
    Path(plan.sizes_file).parent.mkdir(parents=True)
    Path(plan.sizes_file).write_text(sizes.model_dump_json())
    assert [folder.endswith(".gpu") for folder in plan.tasks] == [gpu]
