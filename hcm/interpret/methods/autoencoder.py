"""A top-k sparse autoencoder of one layer, which can be kept, saved and inspected."""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from hcm.core.errors import InputError, as_list, check_float, check_int
from hcm.core.storage import (
    StrPath,
    pack_array,
    read_json,
    seal,
    unpack_array,
    unseal,
    write_json,
)
from hcm.interpret.engine.hooks import HookedModel, Model
from hcm.interpret.engine.language_model import LanguageModel
from hcm.interpret.finding import Finding, generator
from hcm.interpret.tasks.batches import batches
from hcm.interpret.tasks.reading import logits_with, states_of, token_states
from hcm.interpret.tasks.task import encoded, examining, unscored

FORMAT, VERSION = "hcm-bench autoencoder", 1
_BATCH = 256
_OUTLIER = 5  # times the median norm
_TENSORS = ("mean", "scale", "encoder", "bias", "decoder")


class Example(NamedTuple):
    """A place where a feature fires. The last of `tokens` is the one that it fires on."""

    activation: float
    prompt: int
    position: int
    tokens: list[Any]  # as text, if the model has a tokenizer


@dataclass(eq=False, repr=False)
class Autoencoder:
    """Writes a state of `layer` as a sum of at most `active` directions. `fit` makes one.

    Transformers give a few states, such as the first token's, a norm many times the usual. These
    would take up all of the loss, so a state beyond `limit` has no features and is left as it is.
    """

    layer: str
    active: int
    mean: Tensor
    scale: Tensor
    encoder: Tensor
    bias: Tensor
    decoder: Tensor
    limit: float | None = None

    @classmethod
    def untrained(
        cls, layer: str, states: Tensor, features: int, active: int, rng: np.random.Generator
    ) -> Self:
        """Random directions under the same sparsity."""
        mean, scale = states.mean(0), states.var(0).sum().sqrt().clamp(min=1e-12)
        drawn = torch.from_numpy(rng.normal(size=(features, states.shape[1]))).to(states)
        decoder, bias = nn.functional.normalize(drawn), torch.zeros(features).to(states)
        return cls(layer, active, mean, scale, decoder.clone(), bias, decoder)

    @classmethod
    def fit(
        cls,
        module: Model,
        inputs: Any,
        *,
        layer: str,
        features: int = 2048,
        active: int = 16,
        steps: int = 1000,
        learning_rate: float = 0.002,
        seed: int | None = 0,
    ) -> Self:
        """Train on the states of all tokens of `inputs`, 256 at a step. All are held in memory."""
        rng, features = generator(seed), check_int("features", features, 1, 1_000_000)
        active, steps = check_int("active", active, 1, features), check_int("steps", steps, 1)
        learning_rate = check_float("learning_rate", learning_rate, 0, ends="()")
        with examining(module, task := unscored(inputs)) as hooked:
            states = token_states(hooked, task, layer)
            if len(states) < 2:
                raise InputError("an autoencoder needs more than one token to train on")
            norms = states.norm(dim=1)
            limit = _OUTLIER * float(norms.median()) or None  # no limit if most states are 0
            states = states[norms <= (limit or math.inf)]
            coder = cls.untrained(layer, states, features, active, rng)
            # Features that start out along real states train faster, and fewer of them die.
            drawn = (states[rng.integers(len(states), size=features)] - coder.mean) / coder.scale
            coder.decoder = nn.functional.normalize(drawn + coder.decoder)
            coder.encoder = coder.decoder / math.sqrt(active)
            coder.descend(states, steps, learning_rate, rng)
        return replace(coder, limit=limit)

    def __repr__(self) -> str:
        return f"<Autoencoder of {self.layer}: {len(self.bias)} features, {self.active} active>"

    def descend(self, states: Tensor, steps: int, rate: float, rng: np.random.Generator) -> None:
        """Lower the `unexplained` variance of `states` with Adam."""
        weights = [w.requires_grad_() for w in (self.encoder, self.bias, self.decoder)]
        optimizer = torch.optim.Adam(weights, rate)
        for _ in range(steps):
            with torch.enable_grad():
                self.unexplained(states[rng.integers(len(states), size=_BATCH)]).backward()
            optimizer.step()
            optimizer.zero_grad()
        for weight in weights:
            weight.requires_grad_(False)

    def encode(self, states: Tensor | np.ndarray) -> Tensor:
        """The features (..., features) of states (..., units)."""
        states = torch.as_tensor(states).to(self.mean)
        if states.shape[-1] != len(self.mean):
            raise InputError(f"{self!r} reads {len(self.mean)} units, not {states.shape[-1]}")
        drive = ((states - self.mean) / self.scale) @ self.encoder.T + self.bias
        top = drive.topk(self.active, sorted=False)
        values = top.values.relu() * self._is_usual(states)
        return torch.zeros_like(drive).scatter(-1, top.indices, values)

    def directions(self) -> Tensor:
        """What one unit of each feature adds to the state, as (features, units)."""
        return nn.functional.normalize(self.decoder) * self.scale

    def reconstruct(self, states: Tensor) -> Tensor:
        rebuilt = self.encode(states) @ self.directions() + self.mean
        return torch.where(self._is_usual(states), rebuilt, states)

    def unexplained(self, states: Tensor) -> Tensor:
        """The squared error, as a share of the training states' variance."""
        return ((self.reconstruct(states) - states) / self.scale).square().sum(-1).mean()

    def _is_usual(self, states: Tensor) -> Tensor:
        return states.norm(dim=-1, keepdim=True) <= (self.limit or math.inf)

    def fidelity(self, module: Model, inputs: Any, *, seed: int | None = 0) -> dict[str, Finding]:
        """What is lost on `inputs`, which should be held out, when the model runs on features?

        Measures the share of the `variance` that is explained, and of the `loss` that is recovered:
        1 for the model's own next-token loss, and 0 for that with the layer set to its mean. The
        control has `random features`. The details hold the losses in `bits` per token, and the
        share of the features that are `alive`.
        """
        with examining(module, task := unscored(inputs)) as hooked:
            coder, parts = self.to(hooked.device), [b.clean for b in batches(hooked, task)]
            states = token_states(hooked, task, self.layer)
            alive = sum((coder.encode(part) > 0).sum(0) for part in states.split(_BATCH))
            states = states[coder._is_usual(states)[:, 0]]
            drawn = self.untrained(self.layer, states, len(self.bias), self.active, generator(seed))
            random_coder = replace(drawn, limit=self.limit)
            variance = float(states.var(0, correction=0).sum().clamp(min=1e-24))
            explained = [
                1 - _squared_error(each, states) / variance for each in (coder, random_coder)
            ]
            stand_ins: dict[str, Callable[[Tensor], Tensor]] = {
                "model": lambda s: s,
                "autoencoder": coder.reconstruct,
                "random features": random_coder.reconstruct,
                "mean": lambda s: torch.where(coder._is_usual(s), coder.mean, s),
            }
            bits = {name: _bits(hooked, parts, self.layer, f) for name, f in stand_ins.items()}
        at_stake = (bits["mean"] - bits["model"]) or math.nan
        kept = [(bits["mean"] - bits[k]) / at_stake for k in ("autoencoder", "random features")]
        details = {"bits": bits, "alive": float(torch.as_tensor(alive).gt(0).float().mean())}
        return {
            "variance": Finding(explained[0], {"random features": explained[1]}, details),
            "loss": Finding(kept[0], {"random features": kept[1]}, details),
        }

    def top_examples(
        self, module: Model, inputs: Any, features: Sequence[int], *, top: int = 5, context: int = 8
    ) -> dict[int, list[Example]]:
        """Where in `inputs` each of `features` fires most, with so many tokens of `context`."""
        wanted = [check_int("a feature", each, 0, len(self.bias) - 1) for each in features]
        top, context = check_int("top", top, 1), check_int("context", context, 1)
        with examining(module, task := unscored(inputs)) as hooked:
            states = states_of(hooked, task, [self.layer])[self.layer]
        values = torch.cat([self.encode(each)[:, wanted] for each in states]).cpu().numpy()
        rows = encoded(module, task.clean)
        places = [(i, step) for i, row in enumerate(rows) for step in range(len(row))]

        def example(value: float, prompt: int, step: int) -> Example:
            tokens = rows[prompt][max(step + 1 - context, 0) : step + 1]
            shown = module.decode(tokens) if isinstance(module, LanguageModel) else tokens.tolist()
            return Example(float(value), prompt, step, shown)

        return {
            feature: [example(own[i], *places[i]) for i in np.argsort(-own)[:top] if own[i] > 0]
            for feature, own in zip(wanted, values.T, strict=True)
        }

    def to(self, device: torch.device | str) -> Self:
        """A copy on that device."""
        moved = copy.copy(self)
        for name in _TENSORS:
            setattr(moved, name, getattr(self, name).to(device))
        return moved

    def save(self, path: StrPath) -> None:
        """Write it whole, as checksummed JSON."""
        body = {each.name: getattr(self, each.name) for each in fields(self)}
        body |= {name: pack_array(body[name].cpu().numpy()) for name in _TENSORS}
        write_json(path, seal(FORMAT, VERSION, body))

    @classmethod
    def load(cls, path: StrPath) -> Self:
        body = unseal(FORMAT, VERSION, read_json(path), path)
        body |= {name: torch.from_numpy(unpack_array(body[name])) for name in _TENSORS}
        return cls(**body)


def by_layer(given: Any, device: torch.device) -> dict[str, Autoencoder]:
    """None, one autoencoder or several, by their layers and on the device."""
    listed = as_list(given)
    if not all(isinstance(each, Autoencoder) for each in listed):
        raise InputError(f"autoencoders must be an Autoencoder or a list of them, not {given!r}")
    found = {each.layer: each.to(device) for each in listed}
    if len(found) < len(listed):
        raise InputError("two of the autoencoders are of the same layer")
    return found


def _squared_error(coder: Autoencoder, states: Tensor) -> float:
    errors = ((coder.reconstruct(part) - part).square().sum() for part in states.split(_BATCH))
    return float(sum(errors)) / len(states)


def _bits(
    hooked: HookedModel, parts: list[np.ndarray], layer: str, stand_in: Callable[[Tensor], Tensor]
) -> float:
    """The next-token loss when the layer passes on `stand_in` of its state."""
    nats, count = 0.0, sum(tokens[:, 1:].size for tokens in parts)
    if not count:
        raise InputError("a loss needs inputs of two or more tokens")
    for tokens in parts:
        hooked.check_target(tokens[:, 1:].max(initial=0))
        logits = logits_with(hooked, tokens, layer, stand_in)[:, :-1]
        targets = hooked.tensor(tokens[:, 1:]).flatten()
        nats += float(nn.functional.cross_entropy(logits.flatten(0, 1), targets, reduction="sum"))
    return nats / count / math.log(2)
