"""The one DataModule."""

from collections.abc import Iterable
from typing import Any

import lightning
import numpy as np
from torch.utils.data import DataLoader

from hcm.training.recipe import Recipe
from hcm.training.windows import OrderedWindows, RandomWindows, Text

FEW_VALIDATION = 60  # steps: fewer let a network that learned by rote pass by luck
MANY_VALIDATION = 10_000  # more would add little certainty, and take data from training


def held_out(size: int, recipe: Recipe) -> int:
    """How many of `size` training symbols are set aside for validation."""
    if recipe.epochs is not None:
        return 0
    share = recipe.validation * size
    return min(round(max(share, min(2 * share, FEW_VALIDATION))), MANY_VALIDATION, size - 1)


def loaders(text: Text, recipe: Recipe) -> tuple[Iterable[Any], Iterable[Any]]:
    """A network's batches for training and for validation."""
    width, size = recipe.window, recipe.batch_size
    if recipe.epochs is not None:
        return OrderedWindows(text.sliding(width), size), []
    validation: Iterable[Any] = []
    if recipe.validation:
        held = held_out(text.size, recipe)
        text, tail = text.split(held) if held else (text, text)
        windows = tail.cut(recipe.validation_window or 4 * width)
        rows = max(4 * width * size // int(windows.lengths.max()), 1)
        validation = OrderedWindows(windows, rows)
    # An epoch is the stretch between two validations. Little data is overfitted within steps.
    batches = min(max(text.size // 128, 4), 25 + text.size // 1000, 250)
    seed = int(np.random.default_rng(recipe.seed).integers(2**63))
    return RandomWindows(text, width, size, batches, seed), validation


class WholeData:
    """All the data as a single batch. Lightning leaves it on the CPU."""

    def __init__(self, data: Any, alphabet: Any) -> None:
        self.data, self.alphabet = data, alphabet


class SequenceDataModule(lightning.LightningDataModule):
    """Data for any model: whatever its `fit` accepts, grids included.

    A `LearnerModule` gets the data whole, as one batch. A `NetworkModule` gets windows, and
    validates on a part of the same data. `Trainer.test` scores all of the data, and so does
    `Trainer.validate` for a model that holds nothing out.
    """

    def __init__(self, data: Any, *, alphabet: Any = None) -> None:
        super().__init__()
        self.data, self.alphabet = data, alphabet
        self.setup("fit")

    def setup(self, stage: str) -> None:
        self._train: Iterable[Any] = self._whole()
        self._validation: Iterable[Any] = self._whole() if stage == "validate" else []

    def serve_windows(self, text: Text, recipe: Recipe) -> None:
        """Serve `text`, which is the data in a network's codes, until the next `setup`."""
        self._train, validation = loaders(text, recipe)
        self._validation = validation or self._validation

    def train_dataloader(self) -> Iterable[Any]:
        return self._train

    def val_dataloader(self) -> Iterable[Any]:
        return self._validation

    def test_dataloader(self) -> Iterable[Any]:
        return self._whole()

    def _whole(self) -> Iterable[WholeData]:
        batches: Any = [WholeData(self.data, self.alphabet)]
        return DataLoader(batches, batch_size=None)
