"""Series that keep some of the structure of brain activity, and lose the rest."""

import numpy as np

# By the name in a cell's axis `kind`. Cells without that axis are real, or shifted.
KINDS = {"shifted": "shifted regions", "phases": "shared random phases"}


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
