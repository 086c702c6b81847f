import shutil

from dynsrm.pipeline import fingerprints


def test_the_libraries_beside_an_installed_package_are_not_hashed(tmp_path, monkeypatch):
    package = shutil.copytree(fingerprints.PACKAGE, tmp_path / "dynsrm")
    monkeypatch.setattr(fingerprints, "PACKAGE", package)
    monkeypatch.setattr(fingerprints, "contents", lambda *paths: paths)
    (tmp_path / "numpy").mkdir()
    (tmp_path / "numpy" / "__init__.py").touch()
    hashed = fingerprints.code(package / "learn" / "selection.py")
    assert package / "model" / "model.py" in hashed
    assert tmp_path / "numpy" / "__init__.py" not in hashed
    assert package / "report" / "page.py" not in hashed
