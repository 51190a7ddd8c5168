"""What the companion lectures share."""

from typing import TypeAlias

import numpy as np
import scipy.sparse as sp

Array = np.ndarray
Matrix: TypeAlias = sp.csr_array
