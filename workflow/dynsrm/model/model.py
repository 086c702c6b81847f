"""The model that users hold, with its ways out: to a plant, to other tools, and to a file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dynsrm.compute.arrays import Array
from dynsrm.data.user_arrays import from_arrays
from dynsrm.errors import InputError
from dynsrm.model.export import files, to_casadi, to_control
from dynsrm.model.live import Live, read_live
from dynsrm.model.model_file import read_model, write_model
from dynsrm.model.steppable import Steppable
from dynsrm.model.verdict import Verdict, check


@dataclass(frozen=True, repr=False)
class Model(Steppable):
    """A learned system. Time is the second-to-last axis of every array; leading axes are batches.

    `warmup` is the number of measured rows that start the free runs which `tube` describes.
    """

    def __repr__(self) -> str:
        names = f"states={list(self.signals.states)}, inputs={list(self.signals.inputs)}"
        return f"<dynsrm.Model {self.model_class.label}: {names}>"

    @property
    def theta(self) -> Array:
        """Of a glm model: Θ, then the inputs' columns."""
        return self.model_class.theta(self)

    @property
    def certificates(self) -> list[dict[str, Any]]:
        """The claims about this model, as in certificates.json. A file of format 1 has none."""
        return [claim.model_dump() for claim in self.claims]

    def check(
        self, states: Any, inputs: Any = None, *, time: Any = None, groups: Any = None
    ) -> Verdict:
        """Whether new data, in any form that `identify` takes, refute the model's claims."""
        if inputs is None and self.signals.inputs:
            raise InputError(f"This model needs `inputs`: {', '.join(self.signals.inputs)}.")
        return check(
            self, self.accepted(from_arrays(states, inputs, None, groups, time), "`states`")
        )

    def live(
        self, *, coverage: float = 0.95, horizon: int | None = None, saved: Path | str | None = None
    ) -> Live:
        """A companion for a running plant, new or as `Live.save` left it in the file `saved`.

        Its band holds the share `coverage` of forecasts of up to `horizon` steps: by default the
        tube's, and at least 20. An update's cost grows with `horizon`.
        """
        return Live(self, coverage, horizon) if saved is None else read_live(self, saved)

    def casadi(self) -> tuple[Any, Any]:
        """`step` and `output` as `casadi.Function`s of (z, u). Without inputs, u is empty."""
        return to_casadi.casadi_functions(self)

    def control_system(self) -> Any:
        """The model as python-control's `NonlinearIOSystem`, with the state z."""
        return to_control.nonlinear_system(self, self.step, self.output)

    def control_linearized(self, z: Any, u: Any = None) -> Any:
        """python-control's `StateSpace` for deviations from the operating point (`z`, `u`)."""
        return to_control.linear_system(self, self.state_space(*self._stepper.point(z, u)))

    def export(self, path: Path | str) -> list[Path]:
        """Write C with its header, an FMU or LaTeX, as `path` ends: .c, .fmu or .tex."""
        return files.export(self, Path(path), self.latex)

    def save(self, path: Path | str) -> None:
        """Write a self-contained netCDF file."""
        write_model(self, path)


def load(path: Path | str) -> Model:
    """Read a model that `Model.save` or the workflow wrote. No code in the file is ever run."""
    return Model(**read_model(path))
