from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dynsrm.config.experiment import Experiment, parse_config, read_config, read_yaml
from dynsrm.errors import InputError
from dynsrm.families import FAMILIES
from dynsrm.sources.files.file_source import FileSource
from dynsrm.sources.systems import SYSTEMS

GOOD = {"data": {"system": "double_pendulum"}, "classes": [{"family": "linear"}]}


def parse(name="a", **changes):
    return parse_config({"experiments": {name: GOOD | changes}}, Path())[name]


def test_lists_multiply_and_numbers_may_be_text():
    classes = parse(
        classes=[{"family": "gaussian_kernel", "gamma": ["1e-5", 1], "norm": [2, 3]}]
    ).classes
    assert [(c.gamma, c.norm) for c in classes] == [(1e-5, 2), (1e-5, 3), (1, 2), (1, 3)]


def test_test_data_inherit_from_data():
    data = {"system": "double_pendulum", "steps": 9}
    test_data = parse(data=data, test_data={"trajectories": "1e4"}).test_data
    assert (test_data.steps, test_data.trajectories) == (9, 10_000)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sead": 1}, r"experiments\.a: unknown key `sead`. Did you mean `seed`"),
        (
            {"classes": [{"family": "relu_net", "norm": -1}]},
            r"a\.classes\[0\]\.norm: should be greater",
        ),
        (
            {"classes": [{"family": "relu_net", "norm": True}]},
            r"classes\[0\]\.norm: should be a number",
        ),
        ({"classes": [{"family": "linear", "gamma": 1}]}, r"classes\[0\]: unknown key `gamma`"),
        ({"classes": [{"family": "gausian_kernel"}]}, "Did you mean `gaussian_kernel`"),
        ({"classes": []}, r"a\.classes: must list at least one"),
        ({"classes": [{"family": "relu_net", "width": []}]}, r"width: the list is empty"),
        (
            {"classes": [{"family": "gaussian_kernel", "gamma": [0.1, "1e-1"]}]},
            "gamma=0.1 .* twice",
        ),
        ({"classes": [{"family": "gaussian_kernel", "tolerance": [None, 0]}]}, "twice"),
        ({"classes": [{"family": "linear", "history": [1] * 2000}]}, "more than 1000 classes"),
        ({"confidence": 95}, r"a\.confidence: should be less than 1"),
        ({"loss": {"name": "lp", "p": 0.5}}, r"a\.loss\.p: should be greater"),
        ({"loss": "squared", "select": "srm"}, "needs `state_bound`"),
        ({"data": {"system": "double_pendulum", "steps": 0}}, r"a\.data\.steps"),
        ({"data": {"system": "double_pendulum", "trajectories": 1e9}}, "limit"),
        ({"data": {"system": "absent.py:step"}}, "absent.py does not exist"),
        ({"test_data": {"trajectory_count": 1}}, r"a\.test_data: unknown key"),
        ({"every": 2}, "belongs under `data`"),
        ({"data": {"system": "duffing", "horizon": 2}}, "belongs beside `data`"),
        ({"name": "../x"}, "cannot be a folder"),
    ],
)
def test_a_bad_config_names_the_key(changes, message):
    with pytest.raises(InputError, match=message) as error:
        parse(**changes)
    assert len(str(error.value).splitlines()) <= 3


def test_a_key_given_twice_is_not_lost(tmp_path):
    (tmp_path / "my.yaml").write_text("experiments:\n  a: {seed: 1}\n  a: {seed: 2}\n")
    with pytest.raises(InputError, match=r"my\.yaml, line 3: `a` is given twice"):
        read_config([tmp_path / "my.yaml"])


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-3, 10**12)
    | st.floats()
    | st.sampled_from(["", "1e-5", "relu", "a.py:f", "glm"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["name", "steps", "seed", 1]), inner, max_size=2)
    ),
    max_leaves=4,
)


def damaged(kinds, key):
    def entry(name):
        keys = st.sampled_from(list(kinds[name].model_fields))
        return st.dictionaries(keys, VALUES, max_size=2).map(lambda changes: {key: name} | changes)

    return st.sampled_from(list(kinds)).flatmap(entry)


@settings(max_examples=300)
@given(
    st.dictionaries(st.sampled_from(list(Experiment.model_fields)), VALUES, max_size=2)
    | st.fixed_dictionaries({"data": damaged(SYSTEMS, "system")})
    | st.fixed_dictionaries({"data": damaged({__file__: FileSource}, "file")})
    | st.fixed_dictionaries({"classes": st.lists(damaged(FAMILIES, "family"), max_size=2)})
)
def test_any_config_is_accepted_or_explained(changes):
    try:
        assert isinstance(parse(**changes), Experiment)
    except InputError as error:
        assert "experiments.a" in str(error)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_config_that_snakemake_cannot_decode_is_refused(tmp_path, encoding):
    (tmp_path / "c.yaml").write_text("states: [Höhe]  # in °C\n", encoding=encoding)
    with pytest.raises(InputError, match="Save it as UTF-8"):
        read_yaml(tmp_path / "c.yaml")


@pytest.mark.parametrize(
    ("line", "cause"), [("```", "code fence"), ("\tb: 1", "tab"), ("  b:\u00a01", "no-break")]
)
def test_what_pasting_leaves_in_a_config_is_named(tmp_path, line, cause):
    (tmp_path / "c.yaml").write_text(f"a:\n{line}\n  c: 2\n", encoding="utf-8")
    with pytest.raises(InputError, match=f"line 2: .*{cause}"):
        read_yaml(tmp_path / "c.yaml")
