"""Where a network runs, and getting the same numbers there each time."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from hcm.core.errors import InputError


def resolve_device(name: str) -> torch.device:
    """A torch device, "gpu", or "auto" for a CUDA device if there is one."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device("cuda" if name == "gpu" else name)
    except (RuntimeError, TypeError) as error:
        raise InputError(
            f"device must be 'auto', 'cpu', 'gpu' or 'cuda:N', not {name!r}"
        ) from error
    lacks_cuda = device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count()
    if lacks_cuda or (device.type == "mps" and not torch.backends.mps.is_available()):
        raise InputError(f"{name} was asked for, but torch finds no such GPU here: use the cpu")
    return device


def seed_torch(seed: int, device: torch.device) -> None:
    """Seed the generators that `device` draws on, and no others."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        with torch.cuda.device(device):
            torch.cuda.manual_seed(seed)
    elif device.type == "mps":
        torch.mps.manual_seed(seed)


@contextmanager
def repeatable(device: torch.device) -> Iterator[None]:
    """Ask CUDA for deterministic kernels for a while, then put torch's global switches back.

    An operation that has no such kernel gives a warning. The CPU's are deterministic anyway.
    """
    asked = torch.are_deterministic_algorithms_enabled()
    warn_only = torch.is_deterministic_algorithms_warn_only_enabled()
    benchmark = torch.backends.cudnn.benchmark
    try:
        if device.type == "cuda" and not asked:
            os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # cuBLAS's condition
            torch.use_deterministic_algorithms(True, warn_only=True)
            torch.backends.cudnn.benchmark = False
        yield
    finally:
        if asked or torch.are_deterministic_algorithms_enabled():  # the call imports a compiler
            torch.use_deterministic_algorithms(asked, warn_only=warn_only)
        torch.backends.cudnn.benchmark = benchmark
