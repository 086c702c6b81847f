"""What a run prints at its end."""

from dynsrm.report.cautions import cautions
from dynsrm.report.findings import Findings
from dynsrm.report.remarks import dead_times, notes, refused_claims, shown_claims

MOST_LISTED, MOST_FAILED = 25, 4


def console_text(result: Findings, most: int = MOST_LISTED) -> str:
    """The warnings, the best classes and some failed ones, then the claims and the cautions."""
    summary, order = result.summary, result.learned.ranking.order
    score = "validation_error" if summary["validation_error"].notna().any() else "srm_error"
    failed = [at for at in order[most:] if summary["status"][at].startswith("failed")]
    ranked = summary.iloc[[*order[:most], *failed[:MOST_FAILED]]]
    names = ranked["selected"].map({True: "* ", False: "  "}) + ranked["class"]
    table = ranked.set_index(names.to_numpy())[[score, "test_risk", "test_rollout_rmse"]]
    # A status can be a whole sentence, so it stands outside the aligned columns.
    rows = table.to_string(na_rep="", float_format="{:.4g}".format).splitlines()
    lines = [f"  Warning: {warning}" for warning in result.certified.certificate.warnings]
    lines += list(map("{}  {}".format, rows, ["status", *ranked["status"]]))
    if len(order) > len(ranked):
        lines.append(f"  … and {len(order) - len(ranked)} more")
    lines += [f"  {sentence}" for sentence in dead_times(result)]
    lines += [f"  {claim.line}. {reason}".rstrip() for claim, reason in shown_claims(result)]
    lines += [
        f"  {', '.join(kinds)}: not claimed. {reason}"
        for reason, kinds in refused_claims(result).items()
    ]
    lines += [f"  Caution: {caution}" for caution in cautions(result)]
    return "\n".join([*lines, *(f"  Note: {note}" for note in notes(result))])
