import shutil
import sys

import pytest

from dynsrm import cli, load
from tests.project import ROOT


@pytest.fixture
def export(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(target, model="sparse", name="model.nc"):
        shutil.copy(ROOT / "tests" / "stored" / f"{model}.nc", name)
        monkeypatch.setattr(sys, "argv", ["dynsrm", "export", name, "-o", target])
        cli.main()

    return run


@pytest.mark.parametrize("ending", [".c", ".fmu"])
def test_an_export_replaces_an_earlier_one_and_repeats_exactly(export, ending, tmp_path, capsys):
    path, contents = tmp_path / "new" / f"plant{ending}", []
    for model in ("sparse", "linear", "sparse"):
        export(str(path), model)
        contents.append(path.read_bytes())
    assert contents[0] == contents[2] != contents[1]
    assert set(capsys.readouterr().out.splitlines()) == set(map(str, path.parent.iterdir()))


@pytest.mark.parametrize("own", ["plant.c", "plant.h", "plant.fmu", "plant.tex"])
def test_a_users_own_file_is_kept(export, own, tmp_path):
    (tmp_path / own).write_text("mine")
    with pytest.raises(SystemExit, match=f"{own} exists, and is no export of dynsrm"):
        export(own.replace(".h", ".c"))
    assert (tmp_path / own).read_text() == "mine"
    assert len(list(tmp_path.iterdir())) == 2


def test_mistakes_are_named(export):
    with pytest.raises(SystemExit, match=r"plant\.onnx must end in \.c, \.fmu or \.tex"):
        export("plant.onnx")
    with pytest.raises(SystemExit, match="is the model itself"):
        export("model.c", name="model.c")


def test_c_needs_no_extra_and_an_fmu_says_how_to_get_its_own(export, tmp_path, monkeypatch):
    for name in ("casadi", "control", "fmpy"):
        monkeypatch.setitem(sys.modules, name, None)
    export("plant.c")
    assert "void plant_step(" in (tmp_path / "plant.h").read_text(encoding="utf-8")
    with pytest.raises(SystemExit, match="pip install fmpy"):
        export("plant.fmu")


def test_a_missing_compiler_is_one_line(export, monkeypatch, capsys):
    monkeypatch.setenv("CC", "no-such-compiler")
    export("plant.fmu")
    assert capsys.readouterr().err.startswith("dynsrm: The FMU has sources but no binary")


def test_equations_become_a_display_to_input_and_a_model_without_any_says_so(export, tmp_path):
    for _ in range(2):
        export("plant.tex")
    text = (tmp_path / "plant.tex").read_text(encoding="utf-8")
    assert text.endswith(f"\\[\n{load('model.nc').latex()}\n\\]\n")
    with pytest.raises(SystemExit, match=r"relu_net model has no equations.*readable\.nc"):
        export("plant.tex", "relu_net")
    assert (tmp_path / "plant.tex").read_text(encoding="utf-8") == text
