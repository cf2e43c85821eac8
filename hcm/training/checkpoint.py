"""Checkpoints that describe themselves: each holds the document that the model's `save` writes."""

import pkgutil
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import lightning
import torch

from hcm.core.errors import InputError
from hcm.core.persistence import Persistent, from_document, to_document
from hcm.core.storage import StrPath, read_json


class ModelModule(lightning.LightningModule):
    """Wraps `model`. `load_from_checkpoint` needs no arguments, and works with `weights_only`."""

    def __init__(self, model: Any = None) -> None:
        super().__init__()
        self.model = model

    def get_extra_state(self) -> dict[str, Any] | None:
        """Plain Python, because `weights_only=True` refuses NumPy's objects."""
        return to_document(self.model) if isinstance(self.model, Persistent) else None

    def set_extra_state(self, state: dict[str, Any] | None) -> None:
        if state is not None:
            restored = from_document(state, "the checkpoint")
            if self.model is None:
                self.model = restored
            else:
                vars(self.model).update({k: v for k, v in vars(restored).items() if k != "_lock"})


def find_architecture(architecture: Any) -> Callable[..., Any]:
    """A user's class or function, given as itself or by its dotted name."""
    found = architecture
    if isinstance(architecture, str):
        try:
            found = pkgutil.resolve_name(architecture)
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(f"cannot import the architecture {architecture!r}: {error}") from error
    if isinstance(found, torch.nn.Module) or not callable(found):
        raise InputError(
            "architecture must be a class or a function that builds a module from the number of "
            f"symbols, or its dotted name, not an object of type {type(found).__name__}"
        )
    return found


def load_checkpoint(path: StrPath, *, architecture: Any = None) -> Any:
    """The fitted model in a checkpoint, or in a file that `save` wrote. No code from it is run.

    A `baselines.TorchModel` needs its `architecture`, as a class, a function or a dotted name.
    """
    document = _read_document(path)
    if architecture is None:
        return from_document(document, path)
    return from_document(document, path, architecture=find_architecture(architecture))


def _read_document(path: StrPath) -> Any:
    try:
        with Path(path).open("rb") as file:
            if file.read(1) == b"{":
                return read_json(path)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    try:
        with warnings.catch_warnings(action="ignore"):
            checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        return checkpoint["state_dict"]["_extra_state"]
    except Exception as error:  # torch raises a dozen kinds for a damaged archive
        raise InputError(f"{path} is damaged, truncated or not an hcm-bench checkpoint") from error
