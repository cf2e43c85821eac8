"""Generators of frames: hierarchies of still images, and a large scene made of one video."""

from typing import NamedTuple, Self

import numpy as np

from hcm.core.errors import check_int, check_seed
from hcm.grid.frames import check_size

_UNIONS = ("AB", "BC", "AD", "AE", "CE", "ABE", "ADE", "ABCE")


class ImageHierarchy(NamedTuple):
    """Images that are drawn independently: the empty one, some parts, and unions of parts."""

    names: tuple[str, ...]
    images: np.ndarray
    probabilities: np.ndarray

    @classmethod
    def paper(cls, *, seed: int | None = None) -> Self:
        """The 5×5 images of the paper's Figure 5b."""
        a, b, c, d, e = parts = np.zeros((5, 5, 5), np.int32)
        a[:, 2] = b[2] = c[1:4, 1:4] = d[4, 3:] = d[3, 4] = e[0, :2] = e[1, 0] = 1
        c[2, 2] = 0
        return cls._of(dict(zip("ABCDE", parts, strict=True)), np.random.default_rng(seed), _UNIONS)

    @classmethod
    def random(
        cls, *, side: int = 5, parts: int = 5, unions: int = 8, seed: int | None = None
    ) -> Self:
        """Parts of scattered pixels, which may overlap, and unions of two to four of them."""
        side, parts = check_int("side", side, 3, 256), check_int("parts", parts, 2, 26)
        rng = np.random.default_rng(check_seed(seed))
        images = {}
        for letter in map(chr, range(ord("A"), ord("A") + parts)):
            pixels = rng.choice(side**2, rng.integers(3, 2 * side), replace=False)
            images[letter] = np.bincount(pixels, minlength=side**2).reshape(side, side)
        sizes = rng.integers(2, min(4, parts) + 1, check_int("unions", unions, 0, 1000))
        names = ("".join(sorted(rng.choice(list(images), n, replace=False))) for n in sizes)
        return cls._of(images, rng, tuple(names))

    @classmethod
    def _of(
        cls, parts: dict[str, np.ndarray], rng: np.random.Generator, unions: tuple[str, ...]
    ) -> Self:
        blank = np.zeros_like(parts["A"], np.int32)
        found = {blank.tobytes(): ("empty", blank)}
        for name in (*parts, *unions):
            image = np.max([parts[letter] for letter in name], axis=0).astype(np.int32)
            found.setdefault(image.tobytes(), (name, image))
        names, images = zip(*found.values(), strict=True)
        return cls(names, np.array(images), rng.dirichlet(np.ones(len(names))))

    def draw(self, n: int, *, seed: int | None = None) -> np.ndarray:
        """The numbers of `n` images."""
        check_size((check_int("the number of frames", n, 0), *self.images.shape[1:]))
        return np.random.default_rng(seed).choice(len(self.images), n, p=self.probabilities)


def crowd(video: np.ndarray, *, side: int, frames: int, noise: float, seed: int) -> np.ndarray:
    """A square scene tiled with copies of `video`, cut off at the edges.

    Each copy pauses for a random time after each showing, so that no two keep in step, and a share
    `noise` of all pixels gets a random value.
    """
    check_size((frames, side, side))
    rng, (length, height, width) = np.random.default_rng(seed), video.shape
    scene = np.zeros((frames, side, side), np.int32)
    for top in range(0, side, height):
        for left in range(0, side, width):
            tile, t = scene[:, top : top + height, left : left + width], 0
            while (t := t + int(rng.integers(length))) < frames:
                tile[t : t + length] = video[: frames - t, : side - top, : side - left]
                t += length
    pixels = rng.integers(scene.size, size=round(noise * scene.size))
    scene.ravel()[pixels] = rng.choice(np.unique(video), len(pixels))
    return scene
