from types import SimpleNamespace

import pytest

from dynsrm.compute import memory


@pytest.mark.parametrize(
    ("membership", "limits", "megabytes"),
    [
        ("0::/job/step", {"job/memory.max": 3e9, "job/step/memory.max": "max"}, 3000),
        ("0::/", {"memory.max": 2e9}, 2000),
        ("5:cpu:/a\n4:memory:/docker/id", {"memory/memory.limit_in_bytes": 1e9}, 1000),
        ("0::/job", {"job/memory.max": 64e9}, 8000),
    ],
)
def test_the_tightest_limit_counts(tmp_path, monkeypatch, membership, limits, megabytes):
    for name, limit in {"cgroup": membership, **limits}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{limit if isinstance(limit, str) else int(limit)}\n")
    monkeypatch.setattr(memory, "MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    machine = SimpleNamespace(available=8 * 10**9)
    monkeypatch.setattr(memory.psutil, "virtual_memory", lambda: machine)
    assert memory.available_megabytes() == megabytes
