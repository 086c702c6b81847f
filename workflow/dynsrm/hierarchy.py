"""The classes that compete when the user lists none."""

from dynsrm.data.sizes import Sizes
from dynsrm.families.base import ModelClass
from dynsrm.study import Study, expand_classes


def hierarchy(study: Study, sizes: Sizes) -> list[ModelClass]:
    """The listed classes, or else a hierarchy that suits the size of the training data."""
    if study.classes is not None:
        return list(study.classes)
    return expand_classes(
        [
            {"family": "linear"},
            {"family": "polynomial_kernel", "degree": [2, 3], "scale": True},
            {"family": "gaussian_kernel", "gamma": [0.01, 0.1], "norm": 1000, "scale": True},
        ]
    )
