import gc
import re
from dataclasses import replace

import numpy as np
import pandas as pd

import dynsrm
from tests.examples import LINEAR
from tests.pages import chart_of, text_of
from tests.recordings import plant, recorded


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
    assert page.count("<script") == page.count("</script>") == 2
    assert "&lt;script&gt;" in page
    assert "<code>model.tube()</code>" in page and "`" not in text_of(page)
    assert names[0] in [panel["label"].partition(";")[0] for panel in chart_of(page)["panels"]]
    links = re.findall(r'(?:src|href)="(.*?)"', page)
    assert {link[:7] for link in links} == {"data:im", "#claims"}
    assert "//" not in re.sub(r'"[\w+/=:;,]{50,}"|// .*', "", page)
    figures = {
        ending: sorted(p.stem for p in tmp_path.glob(f"figures/*.{ending}"))
        for ending in ("png", "pdf")
    }
    assert figures["png"] == figures["pdf"]
    assert len(figures["png"]) == len(links) - 1 == 6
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


def test_the_first_screen_has_the_fit_and_the_promise_and_the_ranking_is_folded(tmp_path):
    result = dynsrm.identify(
        *plant(1500, 0), classes={"family": "linear", "history": [*range(1, 8)]}
    )
    result.save(tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    first, _, rest = page.partition("<h2")
    tube = next(claim for claim in result.model.claims if claim.kind == "sequential_tube")
    assert tube.terms in text_of(first)
    assert re.search(r"Fit on the test data .* x0 9\d\.\d% 9\d\.\d% x1 9", text_of(first))
    assert "Warning" not in first
    shown, folded = rest.partition("<h2>Ranking")[2].split("<details>")
    assert (shown.count('<td class="name"'), folded.count('<td class="name"')) == (5, 7)
    assert first.count('class="equation"') == 2
    for name in ("free_runs", "step_responses", "frequency_response", "poles", "residuals"):
        assert (tmp_path / "figures" / f"{name}.pdf").read_bytes().startswith(b"%PDF")


def test_without_test_data_the_page_says_so_and_leaves_no_stale_figure(tmp_path):
    (tmp_path / "figures").mkdir()
    (tmp_path / "figures" / "step_responses.pdf").touch()
    states = np.cumsum(1 + np.random.default_rng(0).normal(size=200))
    dynsrm.identify(states, classes=LINEAR, test_share=0).save(tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Nothing is promised." in text_of(page.partition("<h2")[0])
    assert "Fit on the training data" in page
    assert "low" not in chart_of(page)["panels"][0]["lines"]
    assert not (tmp_path / "figures" / "step_responses.pdf").exists()


def test_a_vacuous_promise_is_a_warning_above_the_chart(tmp_path):
    result = recorded()
    claims = tuple(claim.model_copy(update={"vacuous": True}) for claim in result.model.claims)
    certified = replace(result.certified, model=replace(result.model, claims=claims))
    replace(result, certified=certified).save(tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.index("is vacuous") < page.index("<canvas")


def test_a_band_that_outgrows_one_signal_is_a_warning_that_names_it(tmp_path):
    result = recorded()
    model = replace(result.model, half_widths=result.model.tube() * [1, 1000])
    replace(result, certified=replace(result.certified, model=model)).save(tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "is vacuous for x1:" in text_of(page.partition("<canvas")[0])
    assert gc.isenabled()
