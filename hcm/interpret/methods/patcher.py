"""Running one side of a task with states from the other side, for every method that patches."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hcm.core.errors import InputError, as_list
from hcm.interpret.engine.hooks import Change, HookedModel, layer_list
from hcm.interpret.engine.replay import Replay
from hcm.interpret.methods.autoencoder import Autoencoder, by_layer
from hcm.interpret.tasks.batches import Batch, Position, batches, steps_at
from hcm.interpret.tasks.task import Task

Autoencoders = Autoencoder | Sequence[Autoencoder] | None


class Sides(NamedTuple):
    """A batch's pass on one side of the pairs, and the other side's states at its positions."""

    batch: Batch
    base: Replay
    donors: dict[str, Tensor]
    donor_metric: Tensor
    shared: int  # leading positions at which the two sides are the same


class Patcher:
    """Gives parts of `layers` a share of their state from the other side of the task.

    With `restore` the corrupted prompts are run, and otherwise the clean ones. A part is a head, a
    whole site of an adapter, a feature of an autoencoder, or else a unit. Without `layers`, they
    are the autoencoders' features, or all heads and MLPs. `shares` has an entry for each part.
    `noise` gives what to add to the embeddings of a batch's corrupted prompts.
    """

    def __init__(
        self,
        hooked: HookedModel,
        task: Task,
        layers: str | list[str] | None,
        *,
        restore: bool = False,
        autoencoders: Autoencoders = None,
        noise: Callable[[Batch], Tensor] | None = None,
        batch_size: int | None = None,
    ) -> None:
        if not task.is_paired and noise is None:
            raise InputError("patching needs a task with corrupted prompts")
        self.hooked, self.task, self.restore, self._noise = hooked, task, restore, noise
        self._autoencoders = by_layer(autoencoders, hooked.device)
        self.layers = self._choose_layers(layers)
        self._batches = batches(hooked, task, batch_size)
        self._cached: dict[int, Sides] = {}
        own, other, changes = [], [], []
        for sides in self:
            own.append(task.score(sides.base.logits, sides.batch.rows))
            other.append(sides.donor_metric)
            changes.append([self._size_of_change(sides, name) for name in self.layers])
        self.unpatched, donated = (float(torch.cat(each).mean()) for each in (own, other))
        self.clean = donated if restore else self.unpatched
        self.corrupted = self.unpatched if restore else donated
        self.sizes = [len(each) for each in changes[0]]
        # How far each part differs between the sides, on average.
        self.changes = np.sum([np.concatenate(each) for each in changes], axis=0) / len(task)
        self.names = [
            self._part_name(layer, part)
            for layer, size in zip(self.layers, self.sizes, strict=True)
            for part in range(size)
        ]

    def _choose_layers(self, layers: str | list[str] | None) -> list[str]:
        if layers is not None:
            return list(dict.fromkeys([*layer_list(layers), *self._autoencoders]))
        if self._autoencoders:
            return list(self._autoencoders)
        self.hooked.adapted("patching without layers=")
        return [name for name in self.hooked.sites if name.startswith(("heads", "mlp"))]

    def _part_name(self, layer: str, part: int) -> str:
        if layer in self._autoencoders or layer not in self.hooked.sites:
            return f"{layer}/{part}"
        return f"head {layer.split()[1]}.{part}" if layer.startswith("heads") else layer

    def __len__(self) -> int:
        return len(self._batches)

    def __iter__(self) -> Iterator[Sides]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, i: int) -> Sides:
        """A batch's passes are kept while the memory lasts, and otherwise made again."""
        if i in self._cached:
            return self._cached[i]
        with torch.no_grad():
            sides = self._both_sides(self._batches[i])
        size = sides.base.nbytes + sum(donor.nbytes for donor in sides.donors.values())
        if size <= self.hooked.cache_bytes:
            self.hooked.cache_bytes -= size
            self._cached[i] = sides
        return sides

    def _both_sides(self, batch: Batch) -> Sides:
        hooked, last = self.hooked, self.task.last
        noise = self._noise(batch) if self._noise else None
        clean = Replay(hooked, batch.clean, self.layers, last=last)
        corrupted = Replay(hooked, batch.corrupted, self.layers, last=last, noise=noise)
        base, other = (corrupted, clean) if self.restore else (clean, corrupted)
        steps = hooked.tensor(batch.counterparts(base.tokens.shape[1], other.tokens.shape[1]))
        rows = hooked.tensor(np.arange(len(steps))[:, None])
        donors = {name: other.state(name)[rows, steps] for name in self.layers}
        for name in self.layers:
            base.state(name)  # read now, so that it counts towards the size of the cache
        shared = 0 if self._noise else int(batch.shared().min())
        return Sides(batch, base, donors, self.task.score(other.logits, batch.rows), shared)

    def _size_of_change(self, sides: Sides, name: str) -> np.ndarray:
        own, donor = sides.base.state(name), sides.donors[name]
        if coder := self._autoencoders.get(name):
            own, donor = (coder.encode(state.flatten(2))[..., None] for state in (own, donor))
        return (donor - own).abs().mean((1, 3)).sum(0).float().cpu().numpy()

    def mask(self, components: str | Iterable[str]) -> np.ndarray:
        """Marks the parts that are named. A layer's name stands for all its parts."""
        index = {name: np.array([i]) for i, name in enumerate(self.names)}
        index |= dict(zip(self.layers, self.split(np.arange(len(self.names))), strict=True))
        mask = np.zeros(len(self.names), dtype=bool)
        for name in as_list(components):
            if not isinstance(name, str) or name not in index:
                raise InputError(
                    f"there is no component {name!r}; "
                    f"they run from {self.names[0]!r} to {self.names[-1]!r}"
                )
            mask[index[name]] = True
        return mask

    def split(self, values: np.ndarray) -> list[np.ndarray]:
        """An entry for each part, cut into layers."""
        return np.split(values, np.cumsum(self.sizes)[:-1])

    def shuffled(self, mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """As many random parts in each layer. Features that never change are never drawn."""
        drawn = mask.copy()
        pieces = (self.layers, self.split(drawn), self.split(self.changes))
        for name, part, change in zip(*pieces, strict=True):
            among = part | (change > 0) | (name not in self._autoencoders)
            part[among] = rng.permutation(part[among])
        return drawn

    def mean(self, logits_of: Callable[[Sides], Tensor]) -> float:
        """The mean metric, given how to compute a batch's logits."""
        values = [self.task.score(logits_of(sides), sides.batch.rows) for sides in self]
        return float(torch.cat(values).mean())

    def metric(self, shares: np.ndarray, position: Position | None = None) -> float:
        """The mean metric with these shares, at one position or at all."""
        return self.mean(lambda sides: sides.base.run(*self.patches(sides, shares, position)))

    def share_of_gain(self, metric: float) -> float:
        """From 0 as for the corrupted prompts to 1 as for the clean ones."""
        return (metric - self.corrupted) / (self.clean - self.corrupted)

    def slopes(
        self, shares: np.ndarray, position: Position | None = None, layer: str | None = None
    ) -> np.ndarray:
        """The gradient of `metric` by the shares of one layer, or of all."""
        total = np.zeros(len(shares), dtype=np.float32)
        for sides in self:
            with torch.enable_grad():
                given = self.hooked.tensor(shares.astype(np.float32)).requires_grad_()
                wanted = [layer] if layer else self.layers
                logits = sides.base.run(*self._patches(sides, given, wanted, position))
                # The zero keeps the gradient defined for a layer that the logits do not depend on.
                value = self.task.score(logits, sides.batch.rows).sum() + 0 * given.sum()
                total += torch.autograd.grad(value / len(self.task), given)[0].cpu().numpy()
        return total

    def patches(
        self, sides: Sides, shares: np.ndarray, position: Position | None = None
    ) -> tuple[dict[str, Change], int]:
        """The arguments of `Replay.run` for these shares."""
        parts = zip(self.layers, self.split(shares), strict=True)
        given = self.hooked.tensor(shares.astype(np.float32))
        return self._patches(sides, given, [name for name, part in parts if part.any()], position)

    def _patches(
        self, sides: Sides, shares: Tensor, layers: list[str], position: Position | None
    ) -> tuple[dict[str, Change], int]:
        rows, length = sides.base.tokens.shape
        where, unchanged = np.ones((rows, length), dtype=np.float32), sides.shared
        if position is not None:
            steps = steps_at(position, self.task, sides.batch, length)
            where *= np.arange(length) == steps[:, None]
            unchanged = max(unchanged, int(steps.min()))
        at = self.hooked.tensor(where)[..., None]
        each = dict(zip(self.layers, shares.split(self.sizes), strict=True))
        return {name: self._mixer(sides, name, at * each[name]) for name in layers}, unchanged

    def _mixer(self, sides: Sides, name: str, weights: Tensor) -> Change:
        """`weights` is (batch, time, part)."""
        coder = self._autoencoders.get(name)

        def mix(own: Tensor, steps: slice) -> Tensor:
            donor, weight = sides.donors[name][:, steps], weights[:, steps]
            if coder is None:
                return own.lerp(donor, weight[..., None].to(own))
            # What the autoencoder misses stays as it is.
            change = weight * (coder.encode(donor.flatten(2)) - coder.encode(own.flatten(2)))
            return own + (change @ coder.directions()).reshape(own.shape).to(own)

        return mix
