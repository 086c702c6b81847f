"""The settings that decide a fit. Changing any other setting trains nothing."""

from typing import Annotated

from pydantic import Field

from dynsrm.devices import DeviceChoice
from dynsrm.losses import AnyLoss, Euclidean
from dynsrm.settings import Count, Index, Positive, Settings


class Training(Settings):
    """All that decides a fit, beside its class and its data."""

    seed: Index = 0
    state_bound: Positive | None = None
    loss: AnyLoss = Euclidean()
    feedthrough: bool = False
    device: DeviceChoice = "auto"
    warmup: Count | None = None
    horizon: Annotated[Count, Field(le=1_000_000)] | None = None
