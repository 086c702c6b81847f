"""The failures that dynsrm expects, and reports without a traceback."""

ERROR_MARK = "dynsrm: error: "


class InputError(ValueError):
    """A fault in the user's config or data. The message names the place and the cure."""


class FitError(RuntimeError):
    """One class cannot be fitted to these data. The other classes still compete."""


class ExtrapolationWarning(UserWarning):
    """A state or an input lies outside the region that the training data covered."""


class DivergenceWarning(UserWarning):
    """A free run grew past every number."""
