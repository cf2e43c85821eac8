"""Which parts cause it? Activation patching, its estimate by gradients, and circuits."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from hcm.core.errors import check_float
from hcm.interpret._behaviour import Pairs, all_symbols
from hcm.interpret._finding import Finding, TooFewCases, correlations, generator, need_cases
from hcm.interpret._hooks import Hook, Subject, inspecting, layer_list

_LEAST_GAIN = 0.05  # bits: a share of less would be noise
_DRAWS = 10  # of random parts
_RANKINGS = 60  # about the most times that a circuit's parts are ranked anew


class _Patcher:
    """Runs one side of the pairs, with a share of each part's state taken from the other side.

    With `restore`, the broken contexts are run and a mask marks the parts that are put right.
    Otherwise the intact ones are run, and a mask marks the parts that are spared.
    """

    def __init__(self, subject: Subject, pairs: Pairs, layers: list[str], *, restore: bool) -> None:
        self._subject, self._targets, self._restore = subject, pairs.targets, restore
        self._inputs = pairs.broken if restore else pairs.intact
        other = pairs.intact if restore else pairs.broken
        self.donors = {name: subject.state(name, other) for name in layers}
        self.sizes = [donor.shape[2] for donor in self.donors.values()]
        self._floor = subject.log_probability(pairs.broken, pairs.targets).mean()
        self._gain = subject.log_probability(pairs.intact, pairs.targets).mean() - self._floor
        if not (bits := float(self._gain) / math.log(2)) >= _LEAST_GAIN:
            raise TooFewCases(
                f"the module gains {bits:.2f} bits from an intact chunk, less than {_LEAST_GAIN}: "
                "there is no behaviour to explain"
            )

    def recovered(self, mask: np.ndarray, step: int | None = None) -> float:
        """The target's log probability, from 0 as for broken contexts to 1 as for intact ones."""
        return float(self._run(self._subject.tensor(mask.astype(np.float32)), step))

    def slopes(self, mask: np.ndarray) -> np.ndarray:
        """The gradient of `recovered` by the mask."""
        with torch.enable_grad():
            shares = self._subject.tensor(mask.astype(np.float32)).requires_grad_()
            recovered = self._run(shares, None) + 0 * shares.sum()
            return torch.autograd.grad(recovered, shares)[0].cpu().numpy()

    def random_parts(self, mask: np.ndarray, rng: np.random.Generator) -> float:
        """`recovered` for random masks with as many parts in each layer."""
        layers = np.split(mask, np.cumsum(self.sizes)[:-1])
        draws = (np.concatenate([rng.permutation(each) for each in layers]) for _ in range(_DRAWS))
        return float(np.mean([self.recovered(draw) for draw in draws]))

    def _run(self, mask: Tensor, step: int | None) -> Tensor:
        def hook(name: str, share: Tensor) -> Hook:
            def mix(own: Tensor, steps: slice) -> Tensor:
                return own.lerp(self.donors[name][:, steps], share[:, None].to(own))

            return self._subject.state_hook(name, mix, step)

        shares = (mask if self._restore else 1 - mask).split(self.sizes)
        hooks = {name: hook(name, share) for name, share in zip(self.donors, shares, strict=True)}
        patched = self._subject.log_probability(self._inputs, self._targets, hooks)
        return (patched.mean() - self._floor) / self._gain


def _patchers(subject: Subject, pairs: Pairs, layers: list[str], restore: bool) -> list[_Patcher]:
    """One to choose parts with, and one to score them with."""
    need_cases(cut := len(pairs) // 2, "minimal pairs in one of their halves")
    return [_Patcher(subject, half, layers, restore=restore) for half in (pairs[:cut], pairs[cut:])]


def patching(
    module: nn.Module, pairs: Pairs, *, layer: str, share: float = 0.2, seed: int | None = 0
) -> dict[str, Finding]:
    """How much of the gain from an intact chunk returns when `layer` gets its intact state back?

    A part is a unit, or a head if the layer's output is (batch, time, head, width). Measures:

    - `last step`: the whole layer at the last step, against the same at `other steps`. The details
      hold the effect at each of the `steps`.
    - `top parts`: at all steps, the `share` of parts with the largest `effects` on the first half
      of the pairs, against as many `random parts`.
    - `estimate`: Pearson's r between those effects and attribution patching's `estimates` from one
      gradient. The control correlates them with the `size of change` in each part instead.
    """
    rng, share = generator(seed), check_float("share", share, 0, 1, ends="(]")
    with inspecting(module, all_symbols(pairs)) as subject:
        choosing, scoring = _patchers(subject, pairs, [layer], restore=True)
        parts = np.arange(choosing.sizes[0])
        steps = [scoring.recovered(parts >= 0, step) for step in range(pairs.intact.shape[1])]
        effects = np.array([choosing.recovered(parts == part) for part in parts])
        estimates = choosing.slopes(np.zeros(len(parts)))
        top = np.argsort(-effects)[: max(round(share * len(parts)), 1)]
        mask = np.isin(parts, top)
        together, at_random = scoring.recovered(mask), scoring.random_parts(mask, rng)
        change = choosing.donors[layer] - subject.state(layer, pairs.broken[: len(pairs) // 2])
        sizes = change.abs().mean((0, 1, 3)).float().cpu().numpy()
    by_gradient, by_size = correlations(effects[:, None], np.stack([estimates, sizes], axis=1))[0]
    other_steps = {"other steps": float(np.mean(steps[:-1]))} if len(steps) > 1 else {}
    return {
        "last step": Finding(steps[-1], other_steps, {"steps": np.array(steps)}),
        "top parts": Finding(
            together, {"random parts": at_random}, {"parts": top, "effects": effects}
        ),
        "estimate": Finding(by_gradient, {"size of change": by_size}, {"estimates": estimates}),
    }


def circuit(
    module: nn.Module,
    pairs: Pairs,
    *,
    layers: str | list[str],
    keep: float = 0.8,
    seed: int | None = 0,
) -> dict[str, Finding]:
    """The fewest parts of `layers` that `keep` that share of the gain from an intact chunk.

    Every other part of these layers takes its state from the broken context. Parts are dropped
    greedily, on the first half of the pairs, until no single one can go. Measures `kept`: the share
    on the second half, against as many `random parts`. The details hold the `parts` of each layer,
    their number as `size`, and the `total` that there were.
    """
    rng, keep = generator(seed), check_float("keep", keep, 0, 1, ends="()")
    names = layer_list(layers)
    with inspecting(module, all_symbols(pairs)) as subject:
        choosing, scoring = _patchers(subject, pairs, names, restore=False)
        mask = _prune(choosing, keep)
        kept, at_random = scoring.recovered(mask), scoring.random_parts(mask, rng)
    by_layer = zip(names, np.split(mask, np.cumsum(choosing.sizes)[:-1]), strict=True)
    details = {
        "parts": {name: np.flatnonzero(each).tolist() for name, each in by_layer},
        "size": int(mask.sum()),
        "total": len(mask),
    }
    return {"kept": Finding(kept, {"random parts": at_random}, details)}


def _prune(patcher: _Patcher, keep: float) -> np.ndarray:
    """Gradients say which parts to try first, and a real run decides."""
    mask = np.ones(sum(patcher.sizes), dtype=bool)
    group = math.ceil(len(mask) / _RANKINGS)

    def drop(parts: list[int]) -> bool:
        mask[parts] = False
        mask[parts] = needed = patcher.recovered(mask) < keep
        return not needed

    while mask.any():
        # At a mask of exactly 1 the answer is often saturated, and every slope is near 0.
        order = [part for part in np.argsort(patcher.slopes(0.9 * mask)).tolist() if mask[part]]
        if not drop(order[:group]) and not sum(drop([part]) for part in order):
            break
    return mask
