"""The files of learned arrays that ship with the package."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh32_intdigest

Arrays = dict[str, NDArray[Any]]

DATA = Path(__file__).parent / "data"


def key_of(text: str) -> int:
    """Tables are sorted by this, so they are searched as they lie and need no dictionary built."""
    return xxh32_intdigest(text.encode(errors="replace"))


def load_arrays(name: str) -> Arrays:
    with np.load(DATA / f"{name}.npz") as arrays:
        return dict(arrays)
