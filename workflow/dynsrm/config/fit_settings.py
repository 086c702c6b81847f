"""The settings that decide a fit. Changing any other setting trains nothing."""

from typing import Annotated

from pydantic import Field

from dynsrm.compute.devices import DeviceChoice
from dynsrm.losses import AnyLoss, Euclidean
from dynsrm.settings import Count, Index, Positive, Settings


class Training(Settings):
    """All that decides a fit, beside its class and its data."""

    seed: Index = 0
    """Seeds the data, the splits and each class."""
    state_bound: Positive | None = None
    """B, a physical limit on the state's norm, known before the data. Predictions are clipped to
    it."""
    loss: AnyLoss = Euclidean()
    """`euclidean`, `squared`, `l1`, `{name: lp, p: 3}`, or `{name: huber, threshold: 1,
    per_coordinate: false}`."""
    feedthrough: bool = False
    """Predicting `states[t]` may use `inputs[t]`. In closed-loop data that leaks the answer."""
    device: DeviceChoice = "auto"
    """Whether large fits use [a GPU](clusters.md#gpus): `auto`, `cpu` or `cuda`."""
    warmup: Count | None = None
    """Measured rows that start a free run. Default: a tenth of the typical length, from 1 to 50,
    plus the model's longest dead time."""
    horizon: Annotated[Count, Field(le=1_000_000)] | None = None
    """Steps of a free run that validation and the tube cover. Default: the rest of a typical
    trajectory, up to 2,000 with inputs; without, twice the time that the states stay correlated,
    from 5 to 100. For an unstable plant under feedback, the time in which an error grows e-fold."""
