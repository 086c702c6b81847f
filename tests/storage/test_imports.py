from dynsrm.storage.imports import import_closure


def test_a_module_brings_the_packages_above_it(tmp_path):
    (tmp_path / "rig").mkdir()
    files = {
        "main.py": "import rig.pump",
        "rig/__init__.py": "",
        "rig/pump.py": "",
        "rig/unused.py": "",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    found = import_closure([tmp_path / "main.py"], tmp_path)
    assert sorted(path.name for path in found) == ["__init__.py", "main.py", "pump.py"]
