"""The `data` and `test_data` keys, as the kind of source that they describe."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny

from dynsrm.data.origin import Source
from dynsrm.errors import InputError
from dynsrm.settings import parse
from dynsrm.sources.files.file_source import FileSource
from dynsrm.sources.systems import parse_system


def parse_source(given: Any, place: str = "data") -> Source:
    if isinstance(given, Source):
        return given
    if not isinstance(given, Mapping) or ("system" in given) == ("file" in given):
        raise InputError(
            f"{place}: needs one of the keys `file` and `system`, as in `file: log.csv`."
        )
    return parse_system(given, place) if "system" in given else parse(FileSource, given, place)


AnySource = Annotated[SerializeAsAny[Source], BeforeValidator(lambda given: parse_source(given))]
