import re

import numpy as np
import pandas as pd

import dynsrm


def test_the_page_is_self_contained_and_keeps_names_as_text(swings, tmp_path):
    names = ["<script>alert(1)</script>", r"$\nonsense{$", "p1", "p2"]
    classes = [
        {"family": "gaussian_kernel", "gamma": [1e-5, 1]},
        {"family": "linear", "history": 9},
    ]
    dynsrm.identify([pd.DataFrame(s, columns=names) for s in swings], classes=classes).save(
        tmp_path
    )
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert [link[:10] for link in re.findall(r'(?:src|href)="(.*?)"', page)] == ["data:image"] * 5
    for words in (
        "than a linear model",
        "edge of the hierarchy",
        "spends the test data",
        "failed: no trajectory",
    ):
        assert words in " ".join(page.split())


def test_free_runs_that_do_worse_than_a_constant_get_a_note(swings):
    steps = np.random.default_rng(0).normal(size=300)
    steps[:210] += 0.5  # The drift ends where the test data begin.
    assert "Trust short runs only" in repr(
        dynsrm.identify(np.cumsum(steps), classes={"family": "linear"})
    )
    assert "Trust short" not in repr(dynsrm.identify(swings, classes={"family": "linear"}))
