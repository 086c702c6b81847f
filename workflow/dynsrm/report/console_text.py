"""What a run prints at its end."""

from dynsrm.model.export.names import printable
from dynsrm.report.cautions import cautions
from dynsrm.report.findings import Findings
from dynsrm.report.remarks import dead_times, notes, refused_claims, shown_claims

MOST_LISTED, MOST_FAILED = 25, 4
# What a run prints of an experiment: so many classes, in so many lines.
BRIEF_CLASSES, BRIEF_LINES = 6, 36
ROUTINE = ("converged", "optimal")


def console_text(result: Findings, most: int = MOST_LISTED) -> str:
    """The warnings, the best classes and some failed ones, the claims, the cautions, the notes."""
    summary, order = result.summary, result.learned.ranking.order
    score = "validation_error" if summary["validation_error"].notna().any() else "srm_error"
    failed = [at for at in order[most:] if summary["status"][at].startswith("failed")]
    ranked = summary.iloc[[*order[:most], *failed[:MOST_FAILED]]]
    figures = ranked[[score, "test_risk", "test_rollout_rmse"]]
    rows = figures.to_string(index=False, na_rep="", float_format="{:.4g}".format).splitlines()
    # Names and statuses can be long. Coming last, they leave the figures aligned where they wrap.
    names = [
        f"{'*' if selected else ' '} {name}" + f" ({status})" * (status not in ROUTINE)
        for selected, name, status in ranked[["selected", "class", "status"]].to_numpy()
    ]
    lines = [f"  Warning: {warning}" for warning in result.certified.certificate.warnings]
    lines += list(map("  {}  {}".format, rows, ["  class; * is selected", *names]))
    if len(order) > len(ranked):
        lines.append(f"  … and {len(order) - len(ranked)} more")
    lines += [f"  {claim.line}. {reason}".rstrip() for claim, reason in shown_claims(result)]
    lines += [
        f"  {', '.join(kinds)}: not claimed. {reason}"
        for reason, kinds in refused_claims(result).items()
    ]
    lines += [f"  Caution: {caution}" for caution in cautions(result)]
    lines += [f"  {sentence}" for sentence in dead_times(result)]
    lines += [f"  Note: {note}" for note in notes(result)]
    # A signal's name may hold a line break, or a code that a terminal would obey.
    return "\n".join(map(printable, lines))


def brief_text(result: Findings) -> str:
    """Dead times and notes come last and may be one for each input, so those are what is cut."""
    lines = console_text(result, BRIEF_CLASSES).splitlines()
    if len(lines) > BRIEF_LINES:
        rest = len(lines) - BRIEF_LINES + 1
        lines[-rest:] = [f"  … and {rest} more lines in ranking.txt"]
    return "\n".join(lines)
