"""Names for the array types that every layer passes around."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Codes = NDArray[np.uint32]
Mask = NDArray[np.bool_]
BigIntegers = NDArray[np.object_]  # Python integers, for arithmetic without rounding
