"""The rules that make measurements and colours discrete. In their results 0 is the empty value."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from hcm.core.errors import InputError, check_choice, check_float, check_int

MAX_PALETTE = 256
_SAMPLE = 1_000_000  # pixels from which a palette is chosen


def _varying(values: np.ndarray, names: Sequence[str] | None, constant: str) -> np.ndarray:
    """A mask of the channels that vary. Unless `constant` is "empty", all must."""
    check_choice("constant", constant, ("refuse", "empty"))
    varies = values.max(axis=0) > values.min(axis=0)
    if constant == "refuse" and not varies.all():
        places = np.argwhere(~varies).tolist()
        shown = [repr(names[p[0]]) if names else str(tuple(p)) for p in places[:5]]
        listed = ", ".join([*shown, "..."] if len(places) > 5 else shown)
        raise InputError(
            f"constant channels cannot be standardised, and there are {len(places):,} "
            f"({listed}): leave them out, or set constant=empty"
        )
    return varies


def rounded_z_scores(
    values: np.ndarray,
    *,
    step: float = 1.0,
    constant: str = "refuse",
    names: Sequence[str] | None = None,
) -> np.ndarray:
    """Each channel's distance from its mean over time, in whole `step`s of its deviation."""
    step, varies = check_float("step", step, 0.01), _varying(values, names, constant)
    scaled = values / np.where(varies, np.abs(values.astype(float)).max(axis=0), 1)  # no overflow
    spread = np.where(varies, scaled.std(axis=0), np.inf)
    return np.rint((scaled - scaled.mean(axis=0)) / spread / step).astype(np.int32)


def quantile_levels(
    values: np.ndarray,
    *,
    levels: int = 3,
    constant: str = "refuse",
    names: Sequence[str] | None = None,
) -> np.ndarray:
    """Each channel cut into `levels` equally common bands, counted from that of its median."""
    levels = check_int("levels", levels, 2, 256)
    _varying(values, names, constant)
    values, median = values.astype(float), np.median(values, axis=0)
    bands = np.zeros(values.shape, np.int32)
    for edge in np.quantile(values, np.arange(1, levels) / levels, axis=0):
        bands += np.where(edge >= median, values > edge, -1 * (values < edge))
    return bands


def palette_indices(pixels: np.ndarray, *, palette: int = 32) -> tuple[np.ndarray, np.ndarray, int]:
    """Number the colours of (..., 4) RGBA bytes, commonest first.

    Returns the numbers, their colours, and how many colours there were. If they were more than
    `palette`, all frames are reduced to one median-cut palette, without dithering. Pixels that
    are more than half transparent are one colour, and the others count as opaque.
    """
    palette = check_int("palette", palette, 2, MAX_PALETTE)
    clear = pixels[..., 3:] < 128
    pixels = np.where(clear, np.uint8(0), pixels | np.array([0, 0, 0, 255], np.uint8))
    packed = np.ascontiguousarray(pixels).view("<u4")[..., 0]
    colours, counts = np.unique(packed, return_counts=True)
    found, number = len(colours), np.arange(len(colours))
    shades = colours.view(np.uint8).reshape(-1, 4)
    if found > palette:
        solid = shades[:, 3] > 0
        number[solid], chosen = _reduce(shades[solid], counts[solid], palette - int(clear.any()))
        number[~solid] = len(chosen)
        shades = np.concatenate([chosen, np.zeros((1, 4), np.uint8)])
        counts = np.bincount(number, counts)
    order = np.argsort(-counts, kind="stable")
    values = np.argsort(order).astype(np.int32)[number]
    return values[np.searchsorted(colours, packed)], shades[order[counts[order] > 0]], found


def numbered_like(
    colours: np.ndarray, known: np.ndarray, *, palette: int
) -> tuple[np.ndarray, np.ndarray]:
    """The number of each colour among `known`, and `known` followed by the colours that it lacks.

    If `known` is a full palette, it stands for all colours, and each takes the nearest.
    """
    distances = np.square(colours[:, None].astype(int) - known).sum(axis=2)
    numbers = distances.argmin(axis=1).astype(np.int32)
    new = (distances.min(axis=1) > 0) & (len(known) < palette)
    numbers[new] = len(known) + np.arange(new.sum())
    return numbers, np.concatenate([known, colours[new]])


def _reduce(shades: np.ndarray, counts: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """A palette for shades that occur `counts` times, and the nearest entry to each shade."""
    from scipy.spatial import KDTree

    spaced = np.linspace(0, counts.sum() - 1, min(counts.sum(), _SAMPLE))
    sample = shades[np.searchsorted(counts.cumsum(), spaced, side="right"), :3]
    reduced = Image.fromarray(sample[None]).quantize(size, Image.Quantize.MEDIANCUT)
    chosen = np.unique(np.asarray(reduced.convert("RGBA"))[0].view("<u4")).view(np.uint8)
    chosen = chosen.reshape(-1, 4)
    return KDTree(chosen[:, :3]).query(shades[:, :3])[1], chosen
