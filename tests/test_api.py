import pydoc

import dynsrm
from dynsrm.config.study import Study


def test_help_lists_every_setting_with_its_default_and_its_meaning():
    text = " ".join(pydoc.render_doc(dynsrm.identify).split())
    assert all(f" {key}=" in text for key in [*Study.model_fields, "independent", "dt"])
    assert "test_share=0.3 The share of the data" in text
