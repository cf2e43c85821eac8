"""How much memory a forward pass takes."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from torch import Tensor, nn

_UNSEEN = 2  # for the tensors that layers keep to themselves, and for gradients


def bytes_of_a_pass(module: nn.Module, run: Callable[[], object]) -> int:
    """An estimate, from the size of every layer's output while `run` is called."""
    total = 0

    def count(_layer: Any, _args: Any, output: Any) -> None:
        nonlocal total
        parts = output if isinstance(output, tuple | list) else [output]
        total += sum(part.nbytes for part in parts if isinstance(part, Tensor))

    with ExitStack() as stack:
        for layer in module.modules():
            stack.enter_context(layer.register_forward_hook(count))
        run()
    return max(_UNSEEN * total, 1)
