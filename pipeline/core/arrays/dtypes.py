"""The kinds of array that kernels take."""

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Bools = NDArray[np.bool_]
Int32s = NDArray[np.int32]
Int64s = NDArray[np.int64]
Floats = NDArray[np.float64]
ELEMENTS = {Bytes: "u1", Bools: "?", Int32s: "i4", Int64s: "i8", Floats: "f8"}
