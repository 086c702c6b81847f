import numpy as np

from dynsrm.sources.registry import parse_source


def load(folder, pattern, **keys):
    return parse_source({"file": pattern, **keys}).located(folder).load(0, "")


def test_a_row_keeps_its_file_and_line_through_thinning_trimming_and_joining(tmp_path):
    # Each reading is its own line's number, plus 100 in the second file.
    for name, offset in (("a", 0), ("b", 100)):
        times = [t for t in range(14) if t != 7]
        rows = [f"{t},{offset + line if t else ''}" for line, t in enumerate(times, 3)]
        (tmp_path / f"{name}.csv").write_text("\n".join(["# title", "t,x", *rows]))
    data = load(tmp_path, "*.csv", states="x", time="t", every=2)
    assert len(data) == 2
    for row in np.flatnonzero(data.measured):
        file, line = divmod(int(data.states[row, 0]), 100)
        assert data.place(row) == f"{'ab'[file]}.csv, line {line}"


def test_a_row_of_a_batch_is_placed_by_its_trajectory(tmp_path):
    np.save(tmp_path / "a.npy", np.arange(30.0).reshape(3, 10, 1))
    data = load(tmp_path, "a.npy", rows=[2, 8])
    assert data.place(int(np.argmax(data.states == 25))) == "a.npy, trajectory 2, row 5"


def test_groups_share_their_labels_across_files_and_number_their_runs_afresh(tmp_path):
    for name, subjects in (("a", ["ann", "bo"]), ("b", ["cy", "ann"])):
        rows = [f"{s},{run},{t}" for s in subjects for run in (1, 2) for t in range(3)]
        (tmp_path / f"{name}.csv").write_text("\n".join(["subject,run,x", *rows]))
    data = load(tmp_path, "*.csv", states="x", trajectory="run", group="subject")
    assert data.groups.tolist() == [0, 0, 1, 1, 2, 2, 0, 0]
    assert data.group_labels == ("ann", "bo", "cy")
