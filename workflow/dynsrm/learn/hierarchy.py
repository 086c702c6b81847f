"""The classes that compete: the listed ones, or those that each family proposes for the data."""

from dynsrm.config.study import Study
from dynsrm.data.sizes import Sizes
from dynsrm.families import FAMILIES, parse_class
from dynsrm.families.base import ModelClass
from dynsrm.families.situation import Situation


def hierarchy(study: Study, sizes: Sizes) -> list[ModelClass]:
    if study.classes is not None:
        return list(study.classes)
    if not sizes.bridged:
        return _proposed(study, sizes)
    maps = _proposed(study, sizes.whole_rows) if sizes.whole_rows else []
    fields = [model_class for model_class in _proposed(study, sizes) if model_class.continuous]
    return [model_class for model_class in maps if not model_class.continuous] + fields


def _proposed(study: Study, sizes: Sizes) -> list[ModelClass]:
    warmup, by_srm = sizes.warmup(study.warmup), study.select == "srm"
    situation = Situation(sizes, study.effort, study.feedthrough, warmup, needs_penalty=by_srm)
    classes = (
        parse_class({"family": name, "scale": True, "dead_time": sizes.delayed} | settings)
        for name, family in FAMILIES.items()
        for settings in family.defaults(situation)
    )
    return list(dict.fromkeys(classes))
