"""The rules that make measurements and colours discrete. In their results 0 is the empty value.

A rule is measured on one file (`Palette.of`, `Scale.of`, `Bands.of`), and can then be applied to
any other, so that a value stands for the same thing in both.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import Image

from hcm.core.errors import InputError

MAX_PALETTE = 256
_SAMPLE = 1_000_000  # pixels from which a palette is chosen
_FARTHEST = 2**31 - 1  # steps from the mean


def check_varying(values: np.ndarray, names: Sequence[str] | None) -> None:
    if len(places := np.argwhere(values.max(axis=0) == values.min(axis=0)).tolist()):
        shown = [repr(names[p[0]]) if names else str(tuple(p)) for p in places[:5]]
        listed = ", ".join([*shown, "..."] if len(places) > 5 else shown)
        raise InputError(
            f"constant channels cannot be standardised, and there are {len(places):,} "
            f"({listed}): leave them out, or set data.constant=empty"
        )


@dataclass
class Scale:
    """Each channel's distance from its mean over time, in whole steps of its deviation."""

    unit: np.ndarray  # in which the other two are given, so that no square overflows
    mean: np.ndarray
    deviation: np.ndarray  # 0 for a constant channel, which is always empty

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        varies = values.max(axis=0) > values.min(axis=0)
        unit = np.where(varies, np.abs(values.astype(float)).max(axis=0), 1)
        scaled = values / unit
        return cls(unit, scaled.mean(axis=0), np.where(varies, scaled.std(axis=0), 0))

    def apply(self, values: np.ndarray, step: float) -> np.ndarray:
        deviation = np.where(self.deviation > 0, self.deviation, np.inf)
        steps = np.rint((values / self.unit - self.mean) / deviation / step)
        return steps.clip(-_FARTHEST, _FARTHEST).astype(np.int32)


@dataclass
class Bands:
    """Each channel cut into equally common bands, counted from that of its median."""

    edges: np.ndarray  # for each cut, its height in each channel
    above: np.ndarray  # whether the cut lies at or above the median

    @classmethod
    def of(cls, values: np.ndarray, levels: int) -> Self:
        edges = np.quantile(values.astype(float), np.arange(1, levels) / levels, axis=0)
        return cls(edges, edges >= np.median(values, axis=0))

    def apply(self, values: np.ndarray) -> np.ndarray:
        bands = np.zeros(values.shape, np.int32)
        for edge, above in zip(self.edges, self.above, strict=True):
            bands += np.where(above, values > edge, -1 * (values < edge))
        return bands


@dataclass
class Palette:
    """Numbers for the colours of RGBA pixels, commonest first.

    Pixels that are more than half transparent are one colour, and the others count as opaque.
    """

    shades: np.ndarray  # RGBA
    numbers: np.ndarray  # of each shade
    nearest: np.ndarray  # true if the palette is full, so that any colour takes the nearest shade

    @classmethod
    def of(cls, pixels: np.ndarray, size: int) -> Self:
        """More than `size` colours are reduced to one median-cut palette, without dithering."""
        packed, counts = np.unique(_packed(pixels), return_counts=True)
        shades = colours = _unpacked(packed)
        if len(colours) > size:
            solid = colours[:, 3] > 0
            chosen = _median_cut(colours[solid], counts[solid], size - int(not solid.all()))
            shades = np.concatenate([chosen, colours[~solid]])
            counts = np.bincount(_nearest(colours, shades), counts, len(shades))
        numbers = np.argsort(np.argsort(-counts, kind="stable"))
        return cls(shades, numbers, np.array(len(colours) >= size))

    def apply(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
        """The pixels' numbers, the colour of each number, and how many colours the pixels have.

        A colour that the palette lacks gets a new number, unless the palette is full.
        """
        packed = _packed(pixels)
        colours = _unpacked(distinct := np.unique(packed))
        places = _nearest(colours, self.shades)
        numbers = self.numbers[places].astype(np.int32)
        new = (self.shades[places] != colours).any(axis=1) & ~self.nearest
        numbers[new] = len(self.shades) + np.arange(new.sum())
        legend = np.concatenate([self.shades[np.argsort(self.numbers)], colours[new]])
        frames = numbers[np.searchsorted(distinct, packed)]
        return frames, legend[: numbers.max() + 1].astype(np.uint8), len(colours)


def _packed(pixels: np.ndarray) -> np.ndarray:
    """Each pixel as one number."""
    opaque = pixels | np.array([0, 0, 0, 255], np.uint8)
    pixels = np.where(pixels[..., 3:] < 128, np.uint8(0), opaque)
    return np.ascontiguousarray(pixels).view("<u4")[..., 0]


def _unpacked(packed: np.ndarray) -> np.ndarray:
    return packed.view(np.uint8).reshape(-1, 4)


def _nearest(colours: np.ndarray, shades: np.ndarray) -> np.ndarray:
    """For each colour, the place of the nearest shade. Only what is transparent is near to that."""
    from scipy.spatial import KDTree

    clear = shades[:, 3] == 0
    if clear.all():
        return np.zeros(len(colours), dtype=int)
    places = np.flatnonzero(~clear)[KDTree(shades[~clear, :3]).query(colours[:, :3])[1]]
    return np.where((colours[:, 3] == 0) & clear.any(), clear.argmax(), places)


def _median_cut(colours: np.ndarray, counts: np.ndarray, size: int) -> np.ndarray:
    """At most `size` shades for colours that occur `counts` times."""
    spaced = np.linspace(0, counts.sum() - 1, min(counts.sum(), _SAMPLE))
    sample = colours[np.searchsorted(counts.cumsum(), spaced, side="right"), :3]
    reduced = Image.fromarray(sample[None]).quantize(size, Image.Quantize.MEDIANCUT)
    return _unpacked(np.unique(np.asarray(reduced.convert("RGBA"))[0].view("<u4")))
