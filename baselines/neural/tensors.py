"""Reading a network's output, and storing its tensors."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import nn

from hcm.core.storage import pack_array, unpack_array


@contextmanager
def evaluating(module: nn.Module) -> Iterator[torch.device]:
    """Switch off dropout and gradients for a while. Yields the module's device."""
    training = module.training
    try:
        with torch.no_grad():
            yield next(module.eval().parameters()).device
    finally:
        module.train(training)


def log_probabilities(logits: torch.Tensor) -> np.ndarray:
    """In double precision, and never so low that the probability would round to zero."""
    return logits.cpu().double().log_softmax(-1).clamp(min=-700).numpy()


def pack_tensors(tensors: Mapping[str, torch.Tensor]) -> dict[str, Any]:
    return {name: pack_array(_as_array(tensor)) for name, tensor in tensors.items()}


def _as_array(tensor: torch.Tensor) -> np.ndarray:
    tensor = tensor.detach().cpu()
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy()  # NumPy lacks it


def unpack_tensors(packed: Mapping[str, Any]) -> dict[str, torch.Tensor]:
    return {name: torch.from_numpy(unpack_array(array)) for name, array in packed.items()}


def load_weights(module: nn.Module, packed: Mapping[str, Any]) -> None:
    try:
        module.load_state_dict(unpack_tensors(packed))
    except RuntimeError as error:
        raise ValueError("the weights do not fit the network") from error
    if not all(weight.isfinite().all() for weight in module.parameters()):
        raise ValueError("a weight is not finite")
