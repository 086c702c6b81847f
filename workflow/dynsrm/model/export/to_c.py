"""A model as one C99 file and its header."""

import textwrap
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from dynsrm.claims.kinds import TubeClaim
from dynsrm.compute.arrays import Array
from dynsrm.compute.listing import Listing
from dynsrm.dynamics.clocked import Clocked, KeepsTime
from dynsrm.model.export import functions
from dynsrm.model.export.c_statements import Body, Tables, literal
from dynsrm.model.export.names import c_comment, c_string, printable
from dynsrm.model.given_times import follows_time
from dynsrm.model.model_file import Contents

# Each exported file carries this, and only such a file is ever replaced.
MARK = "Exported by dynsrm"


@dataclass(frozen=True)
class Function:
    """`parameters` is as C declares them."""

    name: str
    parameters: str
    about: str
    body: Body


def c_files(model: Contents, prefix: str) -> tuple[str, str]:
    """The source and the header. All their public names begin with `prefix`."""
    tables = Tables()
    context = {
        "model": model,
        "prefix": prefix,
        "PREFIX": prefix.upper(),
        "functions": _functions(model, prefix, tables),
        "tables": tables.arrays,
        "start_rows": functions.start_rows(model),
        "contents": state_contents(model),
        "promise": tube_promise(model),
    }
    return render("model.c", context), render("model.h", context)


def _functions(model: Contents, prefix: str, tables: Tables) -> list[Function]:
    made = []

    def add(name: str, listing: Listing, arguments: list[str], result: str, about: str) -> None:
        declared = [f"const double *{argument}" for argument in arguments] + [f"double *{result}"]
        body = Body(listing, arguments, result, tables)
        made.append(Function(f"{prefix}_{name}", ", ".join(declared), about, body))

    about = "The prediction y of the row that has the state z and the inputs u."
    add("output", functions.output(model), ["z", "u"], "y", about)
    add("step", functions.step(model), ["z", "u"], "next", "The state for the next row.")
    if follows_time(model):
        about = "The state after the time *dt, which must not be negative, in the period's unit."
        add("step_by", functions.timed_step(model), ["z", "u", "dt"], "next", about)
    about = (
        f"The state for the row after the latest {prefix.upper()}_START_ROWS rows of measured "
        "outputs and of inputs: row after row, the oldest first, without NaN. To follow a running "
        f"plant, call it after each row. For a lost reading, put in what {prefix}_output predicted."
    )
    if isinstance(model.dynamics, Clocked) and isinstance(model.dynamics.timed, KeepsTime):
        about += " The last number of z is the time in periods: add that of the oldest row to it."
    add("start", functions.start(model), ["measured", "inputs"], "z", about)
    # Hidden states take no notice of one measurement: the filter in `start` corrects those.
    if (corrected := functions.measured_step(model)).used[-1]:
        about = (
            "The state for the next row, remembering this row's measured outputs y in place of "
            f"their prediction. It needs no past rows, and averages no noise as {prefix}_start may."
        )
        add("correct", corrected, ["z", "u", "y"], "next", about)
    return made


def state_contents(model: Contents) -> list[str]:
    """For each number of z, the signal of which it holds a value, or else "hidden"."""
    labels = [*model.signals.labels("states"), *model.signals.labels("inputs"), "hidden"]
    return [labels[int(at)] for at in model.dynamics.per_state(np.arange(len(labels) - 1.0), -1)]


def tube_promise(model: Contents) -> str:
    """All that must be read with the tube's widths."""
    if model.half_widths is None:
        return "This model has no tube, and nothing is promised of its free runs."
    claims = [claim for claim in model.claims if isinstance(claim, TubeClaim)]
    if not claims:
        return (
            "This model's file does not record what its tube promises, so take the widths as a "
            "guide. The terms are in the certificates.json that was written with it."
        )
    return " ".join(f"{claim.heading}. {claim.statement}" for claim in claims) + (
        " The widths are no bound on the worst case. Nothing is promised past their last step, "
        "for inputs that a new controller chooses, or for a plant that has changed."
    )


def render(template: str, context: dict[str, Any]) -> str:
    return str(_templates().get_template(f"{template}.jinja").render(context))


def _numbers(values: Array) -> str:
    texts = [literal(value) for value in values.ravel().tolist()]
    return ",\n    ".join(", ".join(texts[at : at + 4]) for at in range(0, len(texts), 4))


def _comment(text: str) -> str:
    return "\n   ".join(textwrap.wrap(c_comment(text), 94))


@cache
def _templates() -> Any:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=jinja2.select_autoescape(["xml.jinja"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        c_string=c_string, comment=_comment, literal=literal, numbers=_numbers, printable=printable
    )
    environment.globals.update(MARK=MARK)
    return environment
