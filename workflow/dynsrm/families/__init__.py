"""The families of models. A new one is a file in this folder and a line in `FAMILIES`."""

from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny

from dynsrm.families.base import ModelClass
from dynsrm.families.glm import Glm
from dynsrm.families.kernels import GaussianKernel, PolynomialKernel
from dynsrm.families.linear import Linear
from dynsrm.families.relu_net import ReluNet
from dynsrm.settings import pick

FAMILIES: dict[str, type[ModelClass]] = {
    "gaussian_kernel": GaussianKernel,
    "polynomial_kernel": PolynomialKernel,
    "relu_net": ReluNet,
    "glm": Glm,
    "linear": Linear,
}


def parse_class(given: Any, place: str = "") -> ModelClass:
    return given if isinstance(given, ModelClass) else pick(FAMILIES, "family", given, place)


AnyClass = Annotated[SerializeAsAny[ModelClass], BeforeValidator(lambda given: parse_class(given))]
