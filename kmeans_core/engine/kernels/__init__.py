"""The compiled code, and all use of numba's internals.

Kernels trust their input and allocate nothing. `engine/reference.py` shows what they compute.
In a kernel, i indexes rows, j centres and f columns.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Floats32 = NDArray[np.float32]
Labels = NDArray[np.int32]
