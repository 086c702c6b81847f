import numpy as np
import pandas as pd
import pytest

from dynsrm.sources.registry import parse_source


@pytest.fixture
def log():
    """Sixty rows of a first-order plant."""
    pump = np.random.default_rng(1).uniform(0, 5, 60).round(2)
    level = [20.0]
    for value in pump[:-1]:
        level.append(round(0.9 * level[-1] + value, 2))
    return pd.DataFrame({"time": np.arange(60) / 2, "pump": pump, "level": level})


@pytest.fixture
def load(tmp_path):
    """Saves a frame or a text, if given, and reads `level` and `pump` over `time`."""

    def read(content=None, name="log.csv", **keys):
        if content is not None:
            text = content if isinstance(content, str) else content.to_csv(index=False)
            (tmp_path / name).write_text(text, encoding="utf-8")
        keys = {"file": name, "states": "level", "inputs": "pump", "time": "time"} | keys
        return parse_source(keys).located(tmp_path).load(0, "")

    return read


@pytest.fixture
def is_log(log):
    def same(data, period=0.5):
        assert data.states[:, 0].tolist() == log["level"].tolist()
        assert data.inputs[:, 0].tolist() == log["pump"].tolist()
        assert data.signals.period == pytest.approx(period)
        return True

    return same
