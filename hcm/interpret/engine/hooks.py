"""Reading and changing a module's layers through hooks that never outlive one forward pass."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils.hooks import RemovableHandle

from hcm.core.errors import InputError, as_list
from hcm.core.model import SequenceModel
from hcm.interpret.engine.adapters import Adapter, Site, adapter_of
from hcm.interpret.engine.language_model import MEMORY, LanguageModel

Model = nn.Module | LanguageModel
# Takes the layer, its arguments, its keyword arguments and its output. May return a new output.
Hook = Callable[[Any, tuple[Any, ...], dict[str, Any], Any], Any]
# Takes a state (batch, time, part, width) and the steps that it covers. Returns the new state.
Change = Callable[[Tensor, slice], Tensor]

_BATCH = 256
_UNSEEN = 2  # a factor on memory, for the tensors that layers keep to themselves and for gradients
_MOST_LISTED = 60  # layers in a message


def main_tensor(output: Any) -> Any:
    """Recurrent and attention layers return a tuple that begins with their real output."""
    output = getattr(output, "logits", output)
    return output[0] if isinstance(output, tuple | list) and output else output


class HookedModel:
    """A module under study, whose layers are read and changed by name. `inspecting` makes one."""

    def __init__(self, model: Model, symbols: np.ndarray) -> None:
        self.model, self.module = model, module_of(model)
        self.device = next(self.module.parameters(), torch.empty(0)).device
        self.adapter = adapter_of(self.module)
        self.sites = self.adapter.sites() if self.adapter else {}
        self.is_checked = False  # whether a `Replay` has tried the adapter out
        # Half of the memory is for the batch that is running, and half for caches.
        memory = model.memory if isinstance(model, LanguageModel) else MEMORY
        self._batch_bytes = self.cache_bytes = memory * 1e9 / 2
        if isinstance(model, LanguageModel):
            model.check_length(symbols.shape[1])
        # The batch differs in size from the time, so that a layer's shape tells which comes first.
        self._example = symbols[[0] * (3 if symbols.shape[1] == 2 else 2)]
        lowest, highest = symbols.min(), symbols.max()
        self._example[:2, -1] = highest, lowest
        self._time_first: dict[str, bool] = {}
        try:
            with _IndicesChecked():
                logits = self.logits(self._example)
        except IndexError as error:
            span = f"from {lowest} up to {highest}" if lowest < 0 else f"up to {highest}"
            raise InputError(
                f"the module cannot take {symbols.shape[1]} steps of symbols {span}: {error}"
            ) from error
        if not isinstance(logits, Tensor) or logits.shape[:-1] != self._example.shape:
            raise InputError(
                "the module must return logits of shape (batch, time, symbols), but for inputs of "
                f"shape {self._example.shape} it gave {_describe(logits)}"
            )
        if logits.isnan().any():
            raise InputError("the module's logits are NaN: did its training diverge?")
        self.symbols = logits.shape[-1]

    def check_target(self, highest: int) -> None:
        """A symbol that is predicted needs a logit. A mere input, such as a start, does not."""
        if highest >= self.symbols:
            raise InputError(
                f"the data hold symbol {highest}, but the module has {self.symbols} logits"
            )

    @cached_property
    def _layers(self) -> dict[str, nn.Module]:
        own = {
            key: layer
            for key, layer in self.module.named_modules(remove_duplicate=False)
            if key and not isinstance(layer, nn.ModuleList | nn.ModuleDict)
        }
        patterns = self.adapter.patterns() if self.adapter else {}
        return own | patterns | {name: site.layer for name, site in self.sites.items()}

    def layer(self, name: str) -> nn.Module:
        if not isinstance(name, str) or name not in self._layers:
            known = ", ".join(self._layers)
            if self.adapter and len(self._layers) > _MOST_LISTED:
                known = (
                    "embed, those of named_modules(), and heads N, mlp N, resid N and attention N "
                    f"for N from 0 to {len(self.adapter.blocks) - 1}"
                )
            raise InputError(f"there is no layer {name!r}; the layers are {known}")
        return self._layers[name]

    def adapted(self, purpose: str) -> Adapter:
        if self.adapter is None:
            raise InputError(
                f"{purpose} needs an adapter, and hcm.interpret.ADAPTERS has none for "
                f"{type(self.module).__name__}"
            )
        return self.adapter

    @cached_property
    def _bytes_per_token(self) -> float:
        return (
            _bytes_of_a_pass(self.module, lambda: self.logits(self._example)) / self._example.size
        )

    def batch_size(self, length: int) -> int:
        """How many prompts fit the memory at once, with their gradients. At least one is run."""
        return max(int(self._batch_bytes / (self._bytes_per_token * length)), 1)

    def tensor(self, array: np.ndarray | Tensor) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def logits(
        self,
        inputs: np.ndarray | Tensor,
        hooks: Mapping[str, Hook] | None = None,
        *,
        last: int | None = None,
        blocks: int | None = None,
    ) -> Tensor:
        """Of all steps, or of the `last` few. With an adapter, it may run only so many `blocks`."""
        hooks, steps = hooks or {}, slice(-last if last else None, None)
        with ExitStack() as stack:
            for name, hook in hooks.items():
                layer = self.layer(name)
                if name in self.sites:
                    stack.enter_context(_hook_site(self.sites[name], hook))
                else:
                    stack.enter_context(layer.register_forward_hook(hook, with_kwargs=True))
            if self.adapter and last and not self._reads_out(self.adapter, hooks):
                # Over a large vocabulary, the logits cost half as much as all the blocks. A
                # strided input would make torch read the readout's weights once for every prompt.
                cut = self.adapter.unembedding().register_forward_pre_hook
                stack.enter_context(cut(lambda _, given: (given[0][:, steps].contiguous(),)))
            if self.adapter and blocks is not None:
                stack.enter_context(self.adapter.only_first(blocks))
            options = self.adapter.options if self.adapter else {}
            logits = main_tensor(self.module(self.tensor(inputs), **options))
        return logits[:, steps] if last else logits

    def _reads_out(self, adapter: Adapter, names: Iterable[str]) -> bool:
        readout = [layer for each in adapter.readout for layer in each.modules()]
        return any(self.layer(name) in readout for name in names)

    def read(self, name: str, inputs: np.ndarray) -> np.ndarray:
        """A layer's output as (batch, time, units)."""
        return self.read_several([name], inputs)[name]

    def read_several(self, names: list[str], inputs: np.ndarray) -> dict[str, np.ndarray]:
        """The same for several layers, in one pass that ends at the last of them."""
        seen: dict[str, list[Tensor]] = {name: [] for name in names}

        def keep(name: str, output: Tensor) -> Tensor:
            seen[name].append(output.flatten(2).to("cpu", torch.float32, copy=True))
            return output

        hooks = {name: self.output_hook(name, partial(keep, name)) for name in names}
        blocks = None
        if all(name in self.sites for name in names):
            blocks = max(self.sites[name].blocks_before for name in names)
        size = min(_BATCH, self.batch_size(inputs.shape[1]))
        for start in range(0, len(inputs), size):
            self.logits(inputs[start : start + size], hooks, last=1, blocks=blocks)
        return {name: torch.cat(seen.pop(name)).numpy() for name in names}

    def state(self, name: str, inputs: np.ndarray, step: int | None = None) -> Tensor:
        """What `state_hook` would hand to its change."""
        seen: list[Tensor] = []

        def keep(state: Tensor, _: slice) -> Tensor:
            seen.append(state.clone())
            return state

        self.logits(inputs, {name: self.state_hook(name, keep, step)}, last=1)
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
            return _rerun_in_pieces(layer, given["input"], given.get("hx"), change, step)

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
        if name in self.sites:
            return False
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


def _hook_site(site: Site, hook: Hook) -> RemovableHandle:
    """The hook sees the site's state as (batch, time, part, width)."""

    def changed(flat: Tensor) -> Tensor:
        new = hook(site.layer, (), {}, flat.unflatten(-1, (site.parts, -1)))
        return flat if new is None else new.flatten(2)

    def on_output(_layer: Any, _args: Any, output: Any) -> Any:
        new = changed(main_tensor(output))
        return (new, *output[1:]) if isinstance(output, tuple | list) else new

    if site.is_input:
        return site.layer.register_forward_pre_hook(lambda _, a: (changed(a[0]),), prepend=True)
    return site.layer.register_forward_hook(on_output)


def _rerun_in_pieces(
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


def _bytes_of_a_pass(module: nn.Module, run: Callable[[], object]) -> int:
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


class _IndicesChecked(TorchFunctionMode):
    """Raises IndexError before an embedding is given an index that it lacks.

    The CPU would do so too, but CUDA would end in an assertion that breaks the device.
    """

    def __torch_function__(self, func: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is nn.functional.embedding:
            indices, table = args[:2]
            if ((indices < 0) | (indices >= len(table))).any():
                raise IndexError(f"one of its embeddings has only {len(table)} entries")
        return func(*args, **(kwargs or {}))


def _describe(output: Any) -> str:
    return f"shape {tuple(output.shape)}" if isinstance(output, Tensor) else type(output).__name__


def module_of(model: Model) -> nn.Module:
    if isinstance(model, LanguageModel):
        return model.module
    if not isinstance(model, nn.Module):
        advice = (
            ": if it is a network, pass its .module" if isinstance(model, SequenceModel) else ""
        )
        raise InputError(f"expected a torch.nn.Module, not {type(model).__name__}{advice}")
    return model


@contextmanager
def inspecting(
    model: Model, symbols: np.ndarray, *, highest_target: int | None = None
) -> Iterator[HookedModel]:
    """Switch off dropout and gradients for a while, and check that `model` takes `symbols`.

    It must have logits for all of them too, or else up to `highest_target`.
    """
    module = module_of(model)
    modes = {layer: layer.training for layer in module.modules()}
    cudnn = torch.backends.cudnn.enabled
    try:
        module.eval()
        torch.backends.cudnn.enabled = False  # its recurrent layers have no gradient in eval mode
        with torch.inference_mode(False), torch.no_grad():
            hooked = HookedModel(model, symbols)
            hooked.check_target(symbols.max() if highest_target is None else highest_target)
            yield hooked
    finally:
        torch.backends.cudnn.enabled = cudnn
        for layer, mode in modes.items():
            layer.training = mode


def layer_list(layers: Any) -> list[str]:
    """One name or several, each once."""
    names = list(dict.fromkeys(as_list(layers)))
    if not names:
        raise InputError("name at least one layer")
    return names
