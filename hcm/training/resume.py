"""The file in which a long fit saves itself."""

import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import lightning
import torch

from hcm.core.storage import StrPath, replacing

SAVE_SECONDS = 30.0


@dataclass
class Record:
    """What the finished runs of a fit left behind."""

    identity: str  # a hash of the settings and the data
    outcomes: list[dict[str, Any]] = field(default_factory=list)
    best_weights: dict[str, Any] | None = None
    seconds: list[float] = field(default_factory=lambda: [0.0, 0.0])  # wall and CPU


class ResumeFile:
    """Lightning's checkpoint of the run under way, with the `Record` of those before it."""

    def __init__(self, path: StrPath) -> None:
        self.path, self._saved_at = Path(path), time.monotonic()

    def read(self, identity: str) -> Record | None:
        """None if the file is missing or damaged, or if it is from another fit."""
        try:
            record = Record(**torch.load(self.path, "cpu", weights_only=True)["record"])
        except Exception:  # torch raises a dozen kinds for a damaged archive
            return None
        return record if record.identity == identity else None

    def is_due(self) -> bool:
        return time.monotonic() - self._saved_at >= SAVE_SECONDS

    def save(self, trainer: lightning.Trainer) -> None:
        with replacing(self.path) as scratch:
            trainer.save_checkpoint(scratch, weights_only=False)
        self._saved_at = time.monotonic()
