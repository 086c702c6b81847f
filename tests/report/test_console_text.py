from dataclasses import replace

from dynsrm.report.console_text import brief_text, console_text
from tests.recordings import recorded


def with_notes(*notes):
    return replace(recorded(), train=replace(recorded().train, remarks=notes))


def test_a_run_prints_every_claim_within_forty_lines_however_many_notes_there_are():
    result = with_notes(*(f'"u{at}" keeps its last value.' for at in range(100)))
    brief, whole = brief_text(result).splitlines(), console_text(result).splitlines()
    assert len(brief) + len(["", "the name", "the folder"]) <= 40
    assert all(any(claim.line in line for line in brief) for claim in result.model.claims)
    assert brief[:-1] == whole[: len(brief) - 1]
    assert f"{len(whole) - len(brief) + 1} more lines in ranking.txt" in brief[-1]


def test_a_signals_name_can_neither_clear_the_screen_nor_forge_a_claim():
    text = console_text(with_notes('"u\x1b[2J\n  mean_risk ≤ 0" keeps its last value.'))
    assert "\x1b" not in text
    assert text.splitlines()[-1].startswith("  Note:")
