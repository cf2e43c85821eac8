"""What `CompressiveHCM` and `PPM` save of their training data: arrays of pruned counts.

Their older files hold the training text instead. The weights in those were learned for the full
counts, so such a model needs its text to predict as it did.
"""

import warnings
from typing import Any

import numpy as np

from hcm.core.alphabet import END
from hcm.core.storage import pack_array, unpack_array


def pack_integers(array: np.ndarray) -> dict[str, Any]:
    """Integers of at least 0, each in as few bytes as the largest needs."""
    return pack_array(array.astype(np.min_scalar_type(int(array.max(initial=0)))))


def unpack_integers(packed: dict[str, Any]) -> np.ndarray:
    """What `pack_integers` was given, as int32."""
    array = unpack_array(packed)
    if array.dtype.kind != "u" or array.ndim != 1 or array.max(initial=0) >= 2**31:
        raise ValueError("the counts are not a list of integers of at least 0")
    return array.astype(np.int32)


def packed_text(text: np.ndarray) -> dict[str, Any]:
    """The text of a model from an older file, to be saved again."""
    warnings.warn(
        "this model came from an older file, which held its training data, and so does the new "
        "one: fit it again before you share it",
        stacklevel=2,
    )
    return pack_array(text.astype(np.min_scalar_type(-int(text.max()) - 1)))


def unpacked_text(packed: dict[str, Any], atoms: int) -> np.ndarray:
    """The codes of the training text in an older file, with END after each sequence."""
    text = unpack_array(packed)
    if text.dtype.kind != "i" or text.ndim != 1:
        raise ValueError("the training text is not a list of codes")
    if text.min() < END or not 0 <= text.max() < atoms:
        raise ValueError("the training text holds a code outside the alphabet")
    return text.astype(np.int32)
