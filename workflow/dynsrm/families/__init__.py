"""The families of models. A new one is a file in this folder and a line in `FAMILIES`."""

from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny

from dynsrm.families.adaptive_kernel.adaptive_kernel import AdaptiveKernel
from dynsrm.families.base import ModelClass
from dynsrm.families.equations.equations import Equations
from dynsrm.families.glm.glm import Glm
from dynsrm.families.kernels.kernels import GaussianKernel, PolynomialKernel
from dynsrm.families.linear import Linear
from dynsrm.families.linear_state_space.hammerstein import Hammerstein
from dynsrm.families.linear_state_space.linear_state_space import LinearStateSpace
from dynsrm.families.process.process import Process
from dynsrm.families.relu_net.relu_net import ReluNet
from dynsrm.families.sparse.sparse import Sparse
from dynsrm.families.state_space.state_space import StateSpace
from dynsrm.settings import pick

FAMILIES: dict[str, type[ModelClass]] = {
    "linear": Linear,
    "linear_state_space": LinearStateSpace,
    "hammerstein": Hammerstein,
    "process": Process,
    "sparse": Sparse,
    "equations": Equations,
    "adaptive_kernel": AdaptiveKernel,
    "gaussian_kernel": GaussianKernel,
    "polynomial_kernel": PolynomialKernel,
    "state_space": StateSpace,
    "relu_net": ReluNet,
    "glm": Glm,
}


def parse_class(given: Any, place: str = "") -> ModelClass:
    return given if isinstance(given, ModelClass) else pick(FAMILIES, "family", given, place)


AnyClass = Annotated[SerializeAsAny[ModelClass], BeforeValidator(lambda given: parse_class(given))]
