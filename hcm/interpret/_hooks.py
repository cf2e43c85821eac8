"""Reading and changing a module's layers through hooks that never outlive one forward pass."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hcm.core.errors import InputError
from hcm.interpret._labelled import as_indices

# Takes the layer, its arguments, its keyword arguments and its output. May return a new output.
Hook = Callable[[Any, tuple[Any, ...], dict[str, Any], Any], Any]
# Takes a state (batch, time, part, width) and the steps that it covers. Returns the new state.
Change = Callable[[Tensor, slice], Tensor]

_BATCH = 256


def main_tensor(output: Any) -> Any:
    """Recurrent and attention layers return a tuple that begins with their real output."""
    output = getattr(output, "logits", output)
    return output[0] if isinstance(output, tuple | list) and output else output


class Subject:
    """A module under study. `inspecting` makes one."""

    def __init__(self, module: nn.Module, symbols: np.ndarray) -> None:
        self.module = module
        self.device = next(module.parameters(), torch.empty(0)).device
        # The batch differs in size from the time, so that a layer's shape tells which comes first.
        self._example = symbols[[0] * (3 if symbols.shape[1] == 2 else 2)]
        self._example[0, -1] = highest = symbols.max()
        self._time_first: dict[str, bool] = {}
        try:
            logits = self.logits(self._example)
        except IndexError as error:
            raise InputError(
                f"the module cannot take {symbols.shape[1]} steps of symbols up to {highest}: "
                f"{error}"
            ) from error
        if not isinstance(logits, Tensor) or logits.shape[:-1] != self._example.shape:
            raise InputError(
                "the module must return logits of shape (batch, time, symbols), but for inputs of "
                f"shape {self._example.shape} it gave {_describe(logits)}"
            )
        if logits.isnan().any():
            raise InputError("the module's logits are NaN: did its training diverge?")
        self.symbols = logits.shape[-1]
        if highest >= self.symbols:
            raise InputError(
                f"the data hold symbol {highest}, but the module has {self.symbols} logits"
            )

    def layer(self, name: str) -> nn.Module:
        layers = {
            key: layer
            for key, layer in self.module.named_modules(remove_duplicate=False)
            if key and not isinstance(layer, nn.ModuleList | nn.ModuleDict)
        }
        if not isinstance(name, str) or name not in layers:
            raise InputError(f"there is no layer {name!r}; the layers are {', '.join(layers)}")
        return layers[name]

    def tensor(self, array: np.ndarray | Tensor) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def logits(
        self, inputs: np.ndarray | Tensor, hooks: Mapping[str, Hook] | None = None
    ) -> Tensor:
        with ExitStack() as stack:
            for name, hook in (hooks or {}).items():
                stack.enter_context(self.layer(name).register_forward_hook(hook, with_kwargs=True))
            return main_tensor(self.module(self.tensor(inputs)))

    def log_probability(
        self,
        inputs: np.ndarray | Tensor,
        targets: np.ndarray | Tensor,
        hooks: Mapping[str, Hook] | None = None,
    ) -> Tensor:
        """Of each target coming after its row of inputs, in nats."""
        last = self.logits(inputs, hooks)[:, -1].log_softmax(-1)
        return last.gather(1, self.tensor(targets)[:, None])[:, 0]

    def read(self, name: str, inputs: np.ndarray) -> np.ndarray:
        """A layer's output as (batch, time, units)."""
        seen: list[Tensor] = []

        def keep(output: Tensor) -> Tensor:
            seen.append(output.flatten(2).to("cpu", torch.float32, copy=True))
            return output

        for start in range(0, len(inputs), _BATCH):
            self.logits(inputs[start : start + _BATCH], {name: self.output_hook(name, keep)})
        return torch.cat(seen).numpy()

    def state(self, name: str, inputs: np.ndarray, step: int | None = None) -> Tensor:
        """What `state_hook` would hand to its change."""
        seen: list[Tensor] = []

        def keep(state: Tensor, _: slice) -> Tensor:
            seen.append(state.clone())
            return state

        self.logits(inputs, {name: self.state_hook(name, keep, step)})
        return torch.cat(seen, dim=1)

    def output_hook(self, name: str, change: Callable[[Tensor], Tensor]) -> Hook:
        """Change what a layer passes on, as (batch, time, ...). Its own recurrence is untouched."""
        time = 0 if self._is_time_first(name) else 1

        def hook(_layer: Any, _args: Any, _kwargs: Any, output: Any) -> Any:
            new = change(main_tensor(output).transpose(time, 1)).transpose(time, 1)
            new = new.clone(memory_format=torch.contiguous_format)  # the module may write into it
            return (new, *output[1:]) if isinstance(output, tuple | list) else new

        return hook

    def state_hook(self, name: str, change: Change, step: int | None = None) -> Hook:
        """Change a layer's state at one step, or at all.

        A part is a unit, or a head if the output is (batch, time, head, width). A unit of an LSTM
        has the width 2: its output and its cell. Recurrent layers go on from the changed state.
        """

        def change_output(output: Tensor) -> Tensor:
            steps = slice(None) if step is None else slice(step, step + 1)
            old = output.reshape(*output.shape[:3], -1)
            new = old.clone()
            new[:, steps] = change(old[:, steps], steps)
            return new.reshape(output.shape)

        def rerun(layer: Any, args: tuple[Any, ...], kwargs: dict[str, Any], _: Any) -> Any:
            given = dict(zip(("input", "hx"), args, strict=False)) | kwargs
            return _rerun(layer, given["input"], given.get("hx"), change, step)

        plain, layer = self.output_hook(name, change_output), self.layer(name)
        recurrent = type(layer) in (nn.LSTM, nn.GRU, nn.RNN)
        return rerun if recurrent and not (layer.bidirectional or layer.proj_size) else plain

    def only_output(self, name: str) -> Any:
        """A layer's output for a small batch. The layer must run exactly once."""
        seen: list[Any] = []
        self.logits(self._example, {name: lambda *call: seen.append(main_tensor(call[-1]))})
        if len(seen) != 1:
            raise InputError(
                f"layer {name!r} runs {len(seen)} times in a forward pass, not once: "
                "pass the states that you want through an nn.Identity, and name that"
            )
        return seen[0]

    def _is_time_first(self, name: str) -> bool:
        self.layer(name)
        if name not in self._time_first:
            output, shape = self.only_output(name), self._example.shape
            steps = output.shape[:2] if isinstance(output, Tensor) and output.ndim > 2 else None
            if steps not in (shape, shape[::-1]):
                raise InputError(
                    f"layer {name!r} must give a vector per sequence and step, but for inputs of "
                    f"shape {shape} it gave {_describe(output)}"
                )
            self._time_first[name] = steps != shape
        return self._time_first[name]


def _describe(output: Any) -> str:
    return f"shape {tuple(output.shape)}" if isinstance(output, Tensor) else type(output).__name__


def _rerun(layer: Any, inputs: Tensor, state: Any, change: Change, step: int | None) -> Any:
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


@contextmanager
def inspecting(module: nn.Module, symbols: np.ndarray) -> Iterator[Subject]:
    """Switch off dropout and gradients for a while, and check that `module` takes `symbols`."""
    if not isinstance(module, nn.Module):
        advice = ": pass its .module" if hasattr(type(module), "module") else ""
        raise InputError(f"expected a torch.nn.Module, not {type(module).__name__}{advice}")
    modes = {layer: layer.training for layer in module.modules()}
    cudnn = torch.backends.cudnn.enabled
    try:
        module.eval()
        torch.backends.cudnn.enabled = False  # its recurrent layers have no gradient in eval mode
        with torch.inference_mode(False), torch.no_grad():
            yield Subject(module, symbols)
    finally:
        torch.backends.cudnn.enabled = cudnn
        for layer, mode in modes.items():
            layer.training = mode


def layer_list(layers: Any) -> list[str]:
    """One name or several, each once."""
    names = list(dict.fromkeys(layers)) if isinstance(layers, list | tuple) else [layers]
    if not names:
        raise InputError("name at least one layer")
    return names


def activations(module: nn.Module, inputs: Any, *, layer: str) -> np.ndarray:
    """The output of `layer` for (batch, time) `inputs`, as (batch, time, units)."""
    inputs = as_indices("inputs", inputs, (2,))
    with inspecting(module, inputs) as subject:
        return subject.read(layer, inputs)
