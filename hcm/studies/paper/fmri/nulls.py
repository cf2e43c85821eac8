"""What chance would give: surrogate series for chunks, and shifted events for links to them."""

from typing import NamedTuple

import numpy as np

from hcm.grid.chunk import GridChunk

# By the name in a cell's axis `kind`. Cells without that axis are real, or shifted.
KINDS = {"shifted": "shifted regions", "phases": "shared random phases"}


class Locking(NamedTuple):
    """Arrays of chunks × kinds of event."""

    probability: np.ndarray  # that the chunk is active in the window after an event
    chance: np.ndarray  # the same, averaged over all shifts of the events
    p: np.ndarray
    p_corrected: np.ndarray  # for all chunks and kinds together


def event_volumes(onsets: np.ndarray, tr: float, volumes: int, width: int) -> np.ndarray:
    """The first volume after each onset whose window of `width` volumes lies within the scan."""
    first = np.floor(onsets / tr + 1e-9).astype(int) + 1
    return first[(first >= 0) & (first + width <= volumes)]


def active_soon(chunks: list[GridChunk], series: np.ndarray, width: int) -> np.ndarray:
    """Chunks × volumes: does the chunk begin within `width` volumes from there, round the end?

    A chunk is active wherever all its cells are, also as a part of a larger chunk.
    """
    starts = np.ones((len(chunks), len(series)), bool)
    for row, chunk in zip(starts, chunks, strict=True):
        for dt, region, value in chunk.cells:
            row[: max(0, len(row) - dt)] &= series[dt:, region] == value
        row[max(0, len(row) - chunk.duration + 1) :] = False
    return np.any([np.roll(starts, -lag, axis=1) for lag in range(width)], axis=0)


def locking(active: np.ndarray, events: list[np.ndarray]) -> Locking:
    """A one-sided permutation test over every circular shift of all the events together.

    `active` is chunks × volumes, and may be a mean over people who saw the same events. A shift
    keeps the spacing of the events and the autocorrelation of the activity. The correction
    compares each z-score with the largest of each shift (Westfall and Young's max-T).
    """
    volumes = np.arange(active.shape[1])
    shifted = np.stack(
        [active[:, (at[:, None] + volumes) % len(volumes)].mean(axis=1) for at in events], axis=1
    )  # chunks × kinds × shifts
    chance, spread = shifted.mean(axis=2, keepdims=True), shifted.std(axis=2, keepdims=True)
    z = (shifted - chance) / np.where(spread > 1e-12, spread, np.inf)
    observed = z[:, :, :1] - 1e-9
    largest = z.max(axis=(0, 1), initial=-np.inf)
    p, corrected = (z >= observed).mean(axis=2), (largest >= observed).mean(axis=2)
    return Locking(shifted[:, :, 0], chance[:, :, 0], p, corrected)


def shift_regions(series: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Roll each region by its own random lag. Its values and their autocorrelation stay."""
    return np.column_stack([np.roll(own, rng.integers(len(series))) for own in series.T])


def shared_phases(measured: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Turn each frequency by one random angle, the same in all regions (Prichard and Theiler).

    A product of one region's spectrum with another's conjugate is unchanged by that, so every
    linear covariance stays, at every lag. Whatever else joined the regions is gone.
    """
    spectrum = np.fft.rfft(measured, axis=0)
    angles = rng.uniform(0, 2 * np.pi, len(spectrum))
    angles[0] = 0  # the mean
    if len(measured) % 2 == 0:
        angles[-1] = 0  # the highest frequency has no phase
    return np.fft.irfft(spectrum * np.exp(1j * angles)[:, None], len(measured), axis=0)
