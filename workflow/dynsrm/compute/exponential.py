"""The exponential in plain arithmetic, which the compiler turns into vector instructions.

The C library's takes one number at a time, and so does NumPy's without AVX-512. Most of a Gaussian
kernel's time would go there.
"""

import math
from typing import Any

import numpy as np

from dynsrm.compute.arrays import Array
from dynsrm.compute.compilation import CompiledLoop, subroutine

LN2 = math.log(2)
# Results below exp(LOWEST) would be denormal, and become zero. exp(HIGHEST) overflows.
LOWEST, HIGHEST = -708.0, 710.0
# The Taylor series of 2·exp(r), exact to rounding for |r| ≤ ln(2)/2. Its terms are paired,
# highest first, so that each product waits on half as many others.
SERIES = tuple((2 / math.factorial(n), 2 / math.factorial(n + 1)) for n in range(12, -1, -2))
# Adding this to a whole k leaves the exponent field of 2^(k−1) in a float's lowest bits.
BIAS = 2.0**52 + 1022

index: Any = np.uintp
real: Any = np.float64
bits: Any = np.int64


@subroutine
def exponentiate(values: Array, first: int, count: int) -> None:
    """Replace `count` of the `values` by exp(x) = 2ᵏ·exp(r), with x = k·ln(2) + r."""
    for at in range(count):
        x = values[index(first + at)]
        x = HIGHEST if x > HIGHEST else x
        k = np.floor(x * (1 / LN2) + 0.5)
        r, total = x - k * LN2, 0.0
        for even, odd in SERIES:
            total = total * (r * r) + (even + odd * r)
        power = bits(real(k + BIAS).view(np.int64) << 52).view(np.float64)
        values[index(first + at)] = 0.0 if x < LOWEST else total * power


@CompiledLoop
def exp_in_place(values: Array) -> None:
    """For a vector of floats."""
    exponentiate(values, 0, len(values))
