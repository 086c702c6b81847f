"""What a run prints at its end."""

from dynsrm.claims.claim import at_most, percent
from dynsrm.report.findings import Findings
from dynsrm.report.remarks import cautions

MOST_PRINTED = 25


def console_text(result: Findings) -> str:
    """The classes from best to worst, then the claims and the cautions."""
    summary, order = result.summary, result.learned.ranking.order
    certificate = result.certified.certificate
    score = "validation_error" if summary["validation_error"].notna().any() else "srm_error"
    ranked = summary.iloc[list(order[:MOST_PRINTED])]
    names = ranked["selected"].map({True: "* ", False: "  "}) + ranked["class"]
    table = ranked.set_index(names.to_numpy())[[score, "test_risk", "test_rollout_rmse"]]
    # A status can be a whole sentence, so it stands outside the aligned columns.
    rows = table.to_string(na_rep="", float_format="{:.4g}".format).splitlines()
    lines = list(map("{}  {}".format, rows, ["status", *ranked["status"]]))
    if len(order) > MOST_PRINTED:
        lines.append(f"  … and {len(order) - MOST_PRINTED} more")
    lines += [
        f"  {claim.kind} ≤ {at_most(claim.value)} with confidence {percent(claim.confidence)}"
        + (f" ({claim.shortfall})" if claim.vacuous else "")
        for claim in certificate.claims
    ]
    lines += [f"  {item.kind}: {item.reason}" for item in certificate.withheld if item.finding]
    return "\n".join([*lines, *(f"  Note: {caution}" for caution in cautions(result))])
