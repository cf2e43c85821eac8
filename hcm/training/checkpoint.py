"""Checkpoints that describe themselves: each holds the document that the model's `save` writes."""

import warnings
from pathlib import Path
from typing import Any

import lightning
import torch

from hcm.core.errors import InputError
from hcm.core.persistence import Persistent, from_document, load
from hcm.core.storage import StrPath


class ModelModule(lightning.LightningModule):
    """Wraps `model`. `load_from_checkpoint` needs no arguments, and works with `weights_only`."""

    def __init__(self, model: Any = None) -> None:
        super().__init__()
        self.model = model

    def get_extra_state(self) -> dict[str, Any] | None:
        """Plain Python, because `weights_only=True` refuses NumPy's objects."""
        return self.model._document() if isinstance(self.model, Persistent) else None

    def set_extra_state(self, state: dict[str, Any] | None) -> None:
        if state is not None:
            restored = from_document(state, "the checkpoint")
            if self.model is None:
                self.model = restored
            else:
                vars(self.model).update(vars(restored))


def load_checkpoint(path: StrPath) -> Any:
    """The fitted model in a checkpoint, or in a file that `save` wrote. No code from it is run."""

    try:
        with Path(path).open("rb") as file:
            if file.read(1) == b"{":
                return load(path)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    try:
        with warnings.catch_warnings(action="ignore"):
            checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        document = checkpoint["state_dict"]["_extra_state"]
    except Exception as error:  # torch raises a dozen kinds for a damaged archive
        raise InputError(f"{path} is damaged, truncated or not an hcm-bench checkpoint") from error
    return from_document(document, path)
