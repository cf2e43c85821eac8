"""Checks on the integer arrays that grid models take, and the limits of their size."""

import math
from typing import Any

import numpy as np

from hcm.core.errors import InputError
from hcm.core.sequences import without_torch

MAX_CELLS = 200_000_000  # frames × cells of a frame
MAX_SITES = 2**20  # cells of one frame
MAX_VALUE = 2**31 - 1  # in either direction
MAX_VALUES = 4096  # different values


def describe(shape: tuple[int, ...]) -> str:
    return " × ".join(f"{size:,}" for size in shape)


def check_size(shape: tuple[int, ...]) -> None:
    """Refuse an array of frames that is too large, before it is made."""
    if math.prod(shape[1:]) > MAX_SITES or math.prod(shape) > MAX_CELLS:
        raise InputError(
            f"{describe(shape)} points are too many: the limits are {MAX_SITES:,} in a frame and "
            f"{MAX_CELLS:,} in all, so use fewer or smaller frames"
        )


def first_place(mask: np.ndarray) -> str:
    """Where the first true cell is, in words."""
    frame, *position = map(int, np.unravel_index(np.argmax(mask), mask.shape))
    where = f"channel {position[0]}" if len(position) == 1 else f"pixel {tuple(position)}"
    return f"frame {frame}, {where} (counting from 0)"


def as_numbers(data: Any) -> np.ndarray:
    """`data` as an array of finite numbers, shaped (T, channels) or (T, H, W)."""
    data = without_torch(data)
    if np.ma.is_masked(data):
        raise InputError("the frames have masked points: fill them first")
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise InputError("the frames are ragged: all must have the same shape") from error
    if array.dtype.kind not in "biuf":
        raise InputError(f"frames must hold numbers in rows of one length, not {array.dtype.name}")
    if array.ndim not in (2, 3) or 0 in array.shape[1:]:
        hint = {1: "; for one channel pass x[:, None]", 4: "; make colours discrete first"}
        raise InputError(
            f"frames must have the shape (T, channels) or (T, H, W), not {array.shape}"
            + hint.get(array.ndim, "")
        )
    check_size(array.shape)
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        bad = ~np.isfinite(array)
        raise InputError(
            f"the frames hold {bad.sum():,} NaN or infinite values, the first at "
            f"{first_place(bad)}: fill or remove them"
        )
    return array


def as_frames(data: Any) -> np.ndarray:
    """`data` as a contiguous int32 array. No value is changed on the way."""
    array = as_numbers(data)
    if array.dtype.kind == "f" and (fractional := array != np.rint(array)).any():
        raise InputError(
            f"frames must hold whole numbers, but there is {array[fractional][0]:g} at "
            f"{first_place(fractional)}: make the values discrete, as with rounded z-scores"
        )
    if array.size and max(int(array.max()), -int(array.min())) > MAX_VALUE:
        raise InputError(f"the values of frames must lie within ±{MAX_VALUE:,}")
    return np.require(array, np.int32, ["C", "W", "E"])


def values_of(frames: np.ndarray, declared: Any = None) -> tuple[int, ...]:
    """The different values in `frames` and in `declared`, in order."""
    values = set(np.unique(frames).tolist())
    for value in () if declared is None else declared:
        if not isinstance(value, int | np.integer) or abs(int(value)) > MAX_VALUE:
            raise InputError(f"the alphabet of a grid holds whole numbers, not {value!r}")
        values.add(int(value))
    if len(values) > MAX_VALUES:
        raise InputError(
            f"the frames hold {len(values):,} different values, more than the limit of "
            f"{MAX_VALUES:,}: make them discrete with fewer levels or colours"
        )
    return tuple(sorted(values))
