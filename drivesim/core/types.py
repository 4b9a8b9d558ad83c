"""The types of arrays. A docstring gives each array's shape, as in `[steps, rows]`.

Code that also runs under JAX uses the same names, since JAX arrays have NumPy's interface.
"""

from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating]
type Ints = NDArray[np.integer]
type Flags = NDArray[np.bool_]

type Array = NDArray[Any]
"""An array whose kind of element depends on the caller, such as any one column of a table."""

type Records = NDArray[np.void]
"""A structured array. `records["speed"]` is a column, and in a kernel `records[row]` is a row."""

type Record = Any
"""One row of a structured array whose fields are only known at run time, such as an observation.
A row with fixed fields is annotated with the class that declares them."""

type Numbers = float | Floats
"""One number, or an array of them."""

type Namespace = ModuleType
"""`numpy` or `jax.numpy`."""
