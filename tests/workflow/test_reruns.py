import pandas as pd

from tests.project import SMALL, Project


def kernels(*gammas):
    return SMALL | {"classes": [{"family": "gaussian_kernel", "gamma": list(gammas), "norm": 20}]}


def test_editing_the_hierarchy_trains_only_new_classes(tmp_path):
    project = Project(tmp_path).run(kernels(0.01, 1))
    assert "Nothing to be done" in project.run().output

    assert project.run(kernels(0.01, 0.001, 1)).trained == [
        "gaussian_kernel-gamma=0.001-norm=20-tolerance=0.004"
    ]
    three = project.summary
    assert project.forget().run(kernels(1, 0.001)).trained == []
    assert project.summary["gamma"].tolist() == [1, 0.001]
    assert project.forget().run(kernels(0.01, 0.001, 1)).trained == []
    pd.testing.assert_frame_equal(project.summary, three)


def test_confidence_and_test_data_train_nothing_but_renew_the_results(tmp_path):
    project = Project(tmp_path).run(SMALL)
    value, risks = project.claims["uniform"]["value"], project.summary["test_risk"]
    assert project.forget().run(SMALL | {"confidence": 0.99}).trained == []
    assert project.claims["uniform"]["value"] > value
    assert project.run(SMALL | {"test_data": {"trajectories": 70}}).trained == []
    assert (project.summary["test_risk"] != risks).all()


def test_a_seed_changed_and_changed_back_leaves_nothing_stale(tmp_path):
    project = Project(tmp_path).run(SMALL)

    def published():
        names = (
            "data/train.nc",
            "data/test.nc",
            "model.nc",
            "certificates.json",
            "figures/errors.png",
        )
        return [(project.results / name).read_bytes() for name in names]

    first = published()
    assert len(project.forget().run(SMALL | {"seed": 1}).trained) == 2
    assert all(old != new for old, new in zip(first, published(), strict=True))
    assert project.forget().run(SMALL, "--", "results/trial/summary.csv").trained == []
    assert published() == first


def test_editing_code_reruns_what_depends_on_it(tmp_path):
    classes = [{"family": "gaussian_kernel", "norm": 20}, {"family": "relu_net", "width": 4}]
    project = Project(tmp_path, own_code=True).run(SMALL | {"classes": classes})
    before = project.summary

    def edit(name, old, new):
        path = project.root / "workflow" / "dynsrm" / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    edit("families/relu_net/two_layer.py", "MOST_STEPS = 200", "MOST_STEPS = 1")
    assert project.forget().run().trained == ["relu_net-depth=2-width=4-norm=100"]
    assert project.summary["status"].tolist() == ["optimal", "step limit"]

    edit("bounds/rademacher.py", "CONTRACTION = 2 *", "CONTRACTION = 4 *")
    assert project.run().trained == []
    assert project.summary["penalty"][0] > 1.99 * before["penalty"][0]


def test_editing_a_users_system_regenerates_the_data(tmp_path):
    system = tmp_path / "mine.py"
    system.write_text("from gain import GAIN\ndef step(x): return GAIN * x\n")
    (tmp_path / "gain.py").write_text("GAIN = 0.5")
    data = {"system": "mine.py:step", "start": {"low": [-1], "high": [1]}, "trajectories": 30}
    project = Project(tmp_path).run({"data": data, "classes": [{"family": "linear"}]})
    system.touch()
    assert "Nothing to be done" in project.run().output
    (tmp_path / "gain.py").write_text("GAIN = 0.25")
    assert project.forget().run().trained == ["linear"]
