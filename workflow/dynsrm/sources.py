"""The `data` and `test_data` keys, as the kind of source that they describe."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny

from dynsrm.data.source import Source
from dynsrm.errors import InputError
from dynsrm.systems import parse_system


def parse_source(given: Any, place: str = "data") -> Source:
    if isinstance(given, Source):
        return given
    if not isinstance(given, Mapping) or "system" not in given:
        raise InputError(f"{place}: needs a `system` key, such as `system: double_pendulum`.")
    return parse_system(given, place)


AnySource = Annotated[SerializeAsAny[Source], BeforeValidator(lambda given: parse_source(given))]
