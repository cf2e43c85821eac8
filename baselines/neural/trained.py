"""What every network has, whether it reads symbols or frames."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import torch
from torch import nn

from hcm.core.persistence import Persistent
from hcm.training.devices import resolve_device
from hcm.training.recipe import Recipe, TrainingOptions, with_options

Module = TypeVar("Module", bound=nn.Module)


@with_options
class Trained(TrainingOptions, Persistent):
    """The options, and the part of `hcm.training.network.Trainable` that they settle.

    Args:
        device: "auto", "cpu", "gpu" or a torch device's name.
    """

    device: str = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.device = str(self.device)
        resolve_device(self.device)
        self.chosen: dict[str, Any] = {}
        self._before_refit: dict[str, Any] | None = None

    def _recipe(self) -> Recipe:
        return Recipe.of(vars(self) | self.chosen)

    def _verify(self) -> None:
        """Our own networks cannot look ahead."""

    def _seeded(self, build: Callable[[], Module]) -> tuple[Module, int]:
        """A new module on the model's device, and the seed of its weights."""
        seed = int(np.random.default_rng(self.seed).integers(2**63))
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            return build().to(resolve_device(self.device)).eval(), seed

    def _settings(self) -> dict[str, Any]:
        """The device is left out, so that the file opens on any machine."""
        return {name: value for name, value in super()._settings().items() if name != "device"}
