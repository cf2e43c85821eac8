"""Frames as RGBA pixels, from an animation or from a folder of images."""

import unicodedata
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, ImageSequence

from hcm.core.errors import InputError
from hcm.data.files.text import natural_key
from hcm.grid.frames import check_size

SUFFIXES = (
    ".gif",
    ".png",
    ".apng",
    ".jpg",
    ".jpeg",
    ".bmp",
    ".tif",
    ".tiff",
    ".webp",
    ".pgm",
    ".ppm",
    ".pbm",
)
_FORMATS = ("GIF", "PNG", "JPEG", "BMP", "TIFF", "WEBP", "PPM")
_DEEP = ("I", "F", "I;16", "I;16L", "I;16B")  # grey that does not fit in a byte


def visible_files(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """The files of those kinds, with numbers in their names in order: 2.png before 10.png."""

    def key(path: Path) -> list[str | int]:
        return natural_key(unicodedata.normalize("NFC", path.name).casefold())

    files = (p for p in sorted(folder.iterdir()) if p.is_file() and p.suffix.lower() in suffixes)
    return sorted((p for p in files if not p.name.startswith((".", "~$"))), key=key)


def shrink(image: Image.Image, size: int | None) -> Image.Image:
    """Fit an image into `size` × `size` pixels, without mixing new colours."""
    if size is None or max(image.size) <= size:
        return image
    width, height = (max(1, round(side * size / max(image.size))) for side in image.size)
    return image.resize((width, height), Image.Resampling.NEAREST)


def grey_pixels(levels: np.ndarray, black: float, white: float) -> np.ndarray:
    """Grey of any depth as RGBA bytes."""
    if not np.isfinite(levels).all():
        raise InputError("the images hold NaN or infinite pixels: fill or remove them")
    grey = np.rint((levels - black) * (255 / ((white - black) or 1))).clip(0, 255).astype(np.uint8)
    return np.stack([grey, grey, grey, np.full_like(grey, 255)], axis=-1)


def colour_pixels(array: np.ndarray, white: float, *, size: int | None) -> np.ndarray:
    """(T, H, W, 3 or 4) colours, from 0 to `white`, as RGBA bytes that fit `size`."""
    low, high = float(array.min()), float(array.max())
    if not 0 <= low <= high <= white:
        raise InputError(f"colours must lie from 0 to {white:g}, not from {low:g} to {high:g}")
    scale = 255 / white
    frames = (Image.fromarray(np.rint(frame * scale).astype(np.uint8)) for frame in array)
    return np.stack([np.asarray(shrink(frame, size).convert("RGBA")) for frame in frames])


def _frames(path: Path) -> Iterator[Image.Image]:
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as file:
            # The further images of a phone's JPEG are previews and depth maps.
            for frame in [file] if file.format == "MPO" else ImageSequence.Iterator(file):
                yield ImageOps.exif_transpose(frame).convert("F" if frame.mode in _DEEP else "RGBA")
    except Image.DecompressionBombError as error:
        raise InputError(f"{path} has too many pixels: make it smaller") from error
    except Exception as error:  # Pillow raises a dozen kinds for a damaged file
        cause = getattr(error, "strerror", None) or "it is damaged, truncated or not an image"
        raise InputError(f"cannot read {path}: {cause}") from error


def read_pixels(path: Path, *, size: int | None) -> tuple[np.ndarray, tuple[int, int]]:
    """The frames, shrunk to fit `size`, and their height and width before that.

    They are (T, H, W, 4) bytes or, for grey that does not fit in a byte, (T, H, W) levels.
    """
    files = visible_files(path, SUFFIXES) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path} holds no images ({', '.join(SUFFIXES)})")
    frames: list[np.ndarray] = []
    for file in files:
        for image in _frames(file):
            depth = " of deep grey" if image.mode == "F" else ""
            kind = f"{image.height} × {image.width} pixels{depth}"
            if not frames:
                first, original = kind, (image.height, image.width)
            if kind != first:
                raise InputError(
                    f"the frames are ragged: {files[0].name} has {first}, "
                    f"but {file.name} has {kind}"
                )
            frames.append(np.asarray(shrink(image, size)))
            check_size((max(len(files), len(frames)), *frames[0].shape[:2]))
    return np.stack(frames), original
