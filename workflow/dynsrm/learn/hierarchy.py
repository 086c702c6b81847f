"""The classes that compete: the listed ones, or those that each family proposes for the data."""

from dynsrm.config.study import Study
from dynsrm.data.sizes import Sizes
from dynsrm.families import FAMILIES, parse_class
from dynsrm.families.base import ModelClass
from dynsrm.families.situation import Situation


def hierarchy(study: Study, sizes: Sizes) -> list[ModelClass]:
    if study.classes is not None:
        return list(study.classes)
    warmup, by_srm = sizes.warmup(study.warmup), study.select == "srm"
    situation = Situation(sizes, study.effort, study.feedthrough, warmup, needs_penalty=by_srm)
    classes = (
        parse_class({"family": name, "scale": True, "dead_time": sizes.delayed} | settings)
        for name, family in FAMILIES.items()
        for settings in family.defaults(situation)
    )
    return list(dict.fromkeys(classes))
