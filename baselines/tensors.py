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
    return {name: pack_array(tensor.detach().cpu().numpy()) for name, tensor in tensors.items()}


def unpack_tensors(packed: Mapping[str, Any]) -> dict[str, torch.Tensor]:
    return {name: torch.from_numpy(unpack_array(array)) for name, array in packed.items()}
