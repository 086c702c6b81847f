"""A model as people read it: its equations, and their constants."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from dynsrm.families.symbolic.formulas import as_latex, as_sympy
from dynsrm.model.model_file import Contents

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Readable(Contents):
    """The families `equations`, `sparse` and `linear` have equations. Others give empty answers."""

    def equations(self) -> list[str]:
        """As text, in the user's names and to six digits. Of `process`, transfer functions."""
        return self.model_class.written_out(self.as_fitted)

    def sympy(self) -> list[Any]:
        """A `sympy.Eq` for each equation, at full precision. Each signal is a plain `Symbol`."""
        return as_sympy(self.model_class.formulas(self.as_fitted))

    def latex(self, digits: int = 4) -> str:
        """An `aligned` block for maths mode, with that many significant `digits`."""
        return as_latex(self.model_class.formulas(self.as_fitted), digits)

    def rivals(self) -> list[list[str]]:
        """Of a search: other equations that describe the data nearly as well, the best first."""
        return [
            [str(formula) for formula in rival] for rival in self.model_class.rivals(self.as_fitted)
        ]

    @property
    def parameters(self) -> "pd.DataFrame":
        """Of an `equations` or `sparse` model: each constant's `value`, `low` and `high`.

        The intervals are at `confidence`, and allow for correlated residuals. They are estimates,
        not certificates: they assume that the equations have the right form. A constant that the
        data leave open has an interval without ends.
        """
        if (estimates := self.model_class.estimates(self.as_fitted)) is None:
            raise AttributeError(
                "Only an `equations` or `sparse` model has `parameters`, and this one is "
                f"{self.model_class.family}. Try `result.readable`."
            )
        return estimates.table(self.confidence)
