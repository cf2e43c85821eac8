"""Changing the state of one of torch's recurrent layers, so that it goes on from there."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

# Takes a state (batch, time, part, width) and the steps that it covers. Returns the new state.
Change = Callable[[Tensor, slice], Tensor]


def rerun_in_pieces(
    layer: Any, inputs: Tensor, state: Any, change: Change, step: int | None
) -> Any:
    """Run a recurrent layer in pieces, and change the state of its top level between them."""
    time, outputs, done = int(layer.batch_first), [], 0
    length, cells = inputs.shape[time], isinstance(layer, nn.LSTM)
    for t in range(length) if step is None else [step]:
        output, state = layer.forward(inputs.narrow(time, done, t + 1 - done), state)
        levels = torch.stack(state if cells else [state], dim=-1)
        top = change(levels[-1][:, None], slice(t, t + 1))[:, 0]
        parts = [part.contiguous() for part in torch.cat([levels[:-1], top[None]]).unbind(-1)]
        state = tuple(parts) if cells else parts[0]
        outputs += [output.narrow(time, 0, t - done), top[..., 0].unsqueeze(time)]
        done = t + 1
    if done < length:
        output, state = layer.forward(inputs.narrow(time, done, length - done), state)
        outputs.append(output)
    return torch.cat(outputs, dim=time), state
