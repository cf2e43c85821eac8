"""What does a whole component do, where, and by which path? Exact patches and path patching."""

import re
from functools import partial

import numpy as np
import torch
from torch import Tensor

from hcm.core.errors import InputError, check_choice, check_flag
from hcm.interpret.engine.hooks import Change, HookedModel, Model, layer_list
from hcm.interpret.engine.replay import Replay
from hcm.interpret.finding import Finding, generator
from hcm.interpret.methods.patcher import Patcher, Sides
from hcm.interpret.tasks.batches import Position
from hcm.interpret.tasks.task import Task, examining

_PATHS = ("total", "direct", "indirect")


def effects(
    module: Model,
    task: Task,
    components: str | list[str] | None = None,
    *,
    path: str = "total",
    through: str | list[str] | None = None,
    position: Position | None = None,
    restore: bool = False,
    control: bool = True,
    seed: int | None = 0,
) -> dict[str, Finding]:
    """How does the mean metric change when a component takes its state from the corrupted prompt?

    Returns a finding for each of `components`, by default every head and MLP. A layer's name stands
    for all its parts at once. The control, which doubles the time, is a change of the same size in
    a `random direction`.

    Args:
        path: "total" lets the change take every path. "direct" lets it reach only the logits, along
            the residual stream. "indirect" lets it reach only the later heads and MLPs.
        through: Let it reach only these heads and MLPs, whose own changes then take every path.
        position: Patch only there.
        restore: Run the corrupted prompts, and give the component its clean state.
    """
    rng, path = generator(seed), check_choice("path", path, _PATHS)
    restore, control = check_flag("restore", restore), check_flag("control", control)
    if through is not None and path != "total":
        raise InputError("give either path= or through=, not both")
    with examining(module, task) as hooked:
        named = None if components is None else layer_list(components)
        by_path = path != "total" or through is not None
        patcher = Patcher(hooked, task, _layers(hooked, named, by_path), restore=restore)
        receivers = None if through is None else patcher.mask(layer_list(through))
        is_sum = path != "total" and _stream_is_a_sum(hooked, patcher[0].base)

        def run(mask: np.ndarray, turn: int | None, sides: Sides) -> Tensor:
            if turn is not None:
                sides = _in_random_directions(sides, turn)
            changes, unchanged = patcher.patches(sides, mask, position)
            if receivers is not None:
                changes = _received(patcher, sides, changes, receivers, unchanged)
            elif by_path:
                changes = _by_path(patcher, sides, changes, path, is_sum=is_sum)
            return sides.base.run(changes, unchanged)

        named = named or [name for name in patcher.names if name != "embed"]
        masks, found = {name: patcher.mask(name) for name in named}, {}
        for name, mask in masks.items():
            turns = {"random direction": int(rng.integers(2**31))} if control else {}
            effect, *others = (
                patcher.mean(partial(run, mask, turn)) - patcher.unpatched
                for turn in (None, *turns.values())
            )
            found[name] = Finding(effect, dict(zip(turns, others, strict=True)))
    return found


def _layers(hooked: HookedModel, components: list[str] | None, by_path: bool) -> list[str] | None:
    """Those that must be read. A path needs every layer that writes to the residual stream."""
    if by_path:
        hooked.adapted("path patching")
        if any(str(name).startswith("resid") for name in components or ()):
            raise InputError("a path starts at embed, a head or an MLP, not at the residual stream")
        return [name for name in hooked.sites if not name.startswith("resid")]
    if components is None:
        return None
    return [re.sub(r"^head (\d+)\.\d+$", r"heads \1", str(c)).split("/")[0] for c in components]


def _in_random_directions(sides: Sides, seed: int) -> Sides:
    """Shuffling the coordinates of each change, and their signs, keeps its size."""
    rng, donors = np.random.default_rng(seed), {}
    for name, donor in sides.donors.items():
        own, width = sides.base.state(name), donor.shape[-1]
        signs = torch.from_numpy(rng.choice([-1, 1], size=donor.shape[2:])).to(own)
        donors[name] = own + signs * (donor - own)[..., rng.permutation(width)]
    return sides._replace(donors=donors)


def _written(hooked: HookedModel, name: str, state: Tensor) -> Tensor:
    """A site's state in the units of the stream, as (batch, time, 1, units)."""
    site, flat = hooked.sites[name], state.flatten(2)
    return (site.layer(flat) if site.is_input else flat)[:, :, None]


def _stream_is_a_sum(hooked: HookedModel, base: Replay) -> bool:
    """Whether heads and MLPs add straight to the stream. In Gemma 3 and OLMo 3 a norm follows."""
    total = base.state("embed")
    for name in list(hooked.sites)[1:]:
        if not name.startswith("resid"):
            total = total + _written(hooked, name, base.state(name))
        elif torch.allclose(total, base.state(name), rtol=1e-4, atol=1e-4):
            total = base.state(name)
        else:
            return False
    return True


def _by_path(
    patcher: Patcher, sides: Sides, changes: dict[str, Change], path: str, *, is_sum: bool
) -> dict[str, Change]:
    """The direct path is the change in the last stream while all later heads and MLPs are held.

    If the stream is a sum, that is the change in the sender's own term, and needs no pass.
    """
    ((name, change),), base, hooked = changes.items(), sides.base, patcher.hooked
    last, old = list(hooked.sites)[-1], base.state(name)
    if is_sum:
        term = _written(hooked, name, change(old, slice(None))) - _written(hooked, name, old)
    else:
        streams: list[Tensor] = []

        def hold(layer: str, *_: object) -> Tensor:
            return base.state(layer)

        def keep(stream: Tensor, _: slice) -> Tensor:
            streams.append(stream.clone())
            return stream

        later = patcher.layers[patcher.layers.index(name) + 1 :]
        base.run(changes | {layer: partial(hold, layer) for layer in later} | {last: keep})
        term = streams[0] - base.state(last)
    if path == "direct":
        return {last: lambda stream, _: stream + term}
    return changes | {last: lambda stream, _: stream - term}


def _received(
    patcher: Patcher, sides: Sides, sent: dict[str, Change], receivers: np.ndarray, unchanged: int
) -> dict[str, Change]:
    """Hold all but the receivers still, and return patches with what the receivers then give."""
    seen: dict[str, Tensor] = {}

    def hold(name: str, free: Tensor, own: Tensor, steps: slice) -> Tensor:
        seen[name], held = own, sides.base.state(name)
        return torch.where(free, own, sent[name](held, steps) if name in sent else held)

    def give(name: str, free: Tensor, own: Tensor, _: slice) -> Tensor:
        return torch.where(free, seen[name], own)

    parts = zip(patcher.layers, patcher.split(receivers), strict=True)
    free = {name: patcher.hooked.tensor(part)[:, None] for name, part in parts}
    later = patcher.layers[patcher.layers.index(next(iter(sent))) :]
    sides.base.run({name: partial(hold, name, free[name]) for name in later}, unchanged)
    return {name: partial(give, name, free[name]) for name in later[1:] if free[name].any()}
