"""Can a fact be rewritten? A rank-one edit of one MLP (ROME; Meng et al., 2022)."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hcm.core.errors import InputError, check_int
from hcm.interpret.engine.hooks import HookedModel, inspecting
from hcm.interpret.engine.language_model import LanguageModel
from hcm.interpret.engine.replay import Replay
from hcm.interpret.finding import Finding, generator
from hcm.interpret.methods.tracing import Fact, check_facts, subject_tokens
from hcm.interpret.tasks.batches import batches
from hcm.interpret.tasks.task import encoded, examining, unscored

# The fact is also stated after these, so that the edit does not hang on the subject's position.
_OPENINGS = ("", "That is so. ", "He said yes. ")
_DAMPING = 0.01  # added to the keys' second moment, in units of its mean diagonal
_LEARNING_RATE = 0.15  # of the value, in units of its limit per coordinate
_LIMIT = 2.0  # of the value's norm, in units of the residual stream's
_SURE = 0.1  # nats: with so small a loss, the search for a value stops


class Editor:
    """Rewrites facts in copies of a model, through the last linear layer of one MLP.

    That layer W maps a key k, its input at the subject's last token, to a value. Gradient descent
    finds a change d of that value which gives the new answer. Among all updates with ΔW k = d, the
    one that least moves the values of other keys, whose second moment is C, is
    ΔW = d uᵀ / (uᵀ k) with u = C⁻¹ k.

    Args:
        model: It is never changed.
        layer: The number of the block whose MLP is edited.
        inputs: Ordinary text, as a list of prompts, from which C is estimated.
        steps: The most steps of the descent.
    """

    def __init__(self, model: LanguageModel, *, layer: int, inputs: Any, steps: int = 20) -> None:
        if not isinstance(model, LanguageModel):
            raise InputError(f"an Editor needs a LanguageModel, not {type(model).__name__}")
        self.model, self.steps = model, check_int("steps", steps, 1)
        with examining(model, task := unscored(inputs)) as hooked:
            adapter = hooked.adapted("editing")
            self.layer = check_int("layer", layer, 0, len(adapter.blocks) - 1)
            linear = adapter.blocks[self.layer].get_submodule(adapter.mlp_output)
            self._linear = next(n for n, each in model.module.named_modules() if each is linear)
            self._tokens_at_once = hooked.batch_size(1)
            keys = (self._keys(hooked, b.clean).flatten(0, 1) for b in batches(hooked, task))
            moment = reduce(torch.add, (each.T @ each for each in keys)).cpu().double()
        moment.diagonal().add_(_DAMPING * moment.diagonal().mean())
        self._cholesky = torch.linalg.cholesky(moment)

    def edit(self, fact: Fact, answer: str) -> LanguageModel:
        """A copy of the model that gives `answer` for the fact."""
        edited = self._copy()
        self._add(edited, *self._update(fact, answer))
        return edited

    def score(
        self, fact: Fact, answer: str, *, unrelated: Sequence[Fact], seed: int | None = 0
    ) -> dict[str, Finding]:
        """Make the edit, and judge it by the model's likeliest next token.

        Measures `rewritten`: is that `answer` after the fact's prompt; `paraphrases`: the share of
        them, which the edit never sees, where `answer` is likelier than the old one; and
        `unrelated`: the share of those facts that are answered rightly. The controls are `no edit`,
        and a `random edit` of the same size with the same key.
        """
        others = check_facts(self.model, unrelated)
        value, reader = self._update(fact, answer)
        drawn = torch.from_numpy(generator(seed).normal(size=len(value))).to(value)
        old, new, *right = self.model.tokens([fact.answer, answer, *(f.answer for f in others)])
        tokens, ends = self._padded([fact.prompt, *fact.rephrased, *(f.prompt for f in others)])
        cut, trial = 1 + len(fact.paraphrases), self._copy()

        def judge(hooked: HookedModel) -> dict[str, float]:
            parts = min(-(-tokens.size // self._tokens_at_once), len(tokens))
            rows = np.array_split(range(len(tokens)), parts)
            logits = torch.cat(
                [_at(hooked.logits(tokens[i], last=-ends.min()), ends[i]).cpu() for i in rows]
            ).numpy()
            said, prefers = logits.argmax(-1), logits[1:cut, new] > logits[1:cut, old]
            found = {"rewritten": float(said[0] == new), "unrelated": (said[cut:] == right).mean()}
            return found | ({"paraphrases": prefers.mean()} if fact.paraphrases else {})

        with inspecting(trial, tokens) as hooked:
            controls = {"no edit": judge(hooked)}
            self._add(trial, value, reader)
            edited = judge(hooked)
            self._add(trial, drawn * value.norm() / drawn.norm() - value, reader)
            controls["random edit"] = judge(hooked)
        return {
            measure: Finding(score, {name: each[measure] for name, each in controls.items()})
            for measure, score in edited.items()
        }

    def _padded(self, prompts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """The tokens, padded at the end, and each prompt's last position counted from there.

        A causal model does not see what follows, and one pass is much cheaper than one per length.
        """
        rows = encoded(self.model, prompts)
        spare = max(map(len, rows)) - np.array([len(row) for row in rows])
        return np.stack([np.pad(r, (0, n)) for r, n in zip(rows, spare, strict=True)]), -1 - spare

    def _keys(self, hooked: HookedModel, tokens: np.ndarray) -> Tensor:
        seen: list[Tensor] = []
        linear = self.model.module.get_submodule(self._linear)
        with linear.register_forward_pre_hook(lambda _, given: seen.append(given[0])):
            hooked.logits(tokens, last=1, blocks=self.layer + 1)
        return seen[0]

    def _update(self, fact: Fact, answer: str) -> tuple[Tensor, Tensor]:
        """d and u / (uᵀ k), whose outer product is the update."""
        (fact,), (target,) = check_facts(self.model, [fact]), self.model.tokens([answer])
        stated = [replace(fact, template=opening + fact.template) for opening in _OPENINGS]
        places = np.array([subject_tokens(self.model, each)[-1] for each in stated])
        tokens, ends = self._padded([each.prompt for each in stated])
        with inspecting(self.model, tokens) as hooked:
            keys = self._keys(hooked, tokens)
            key = _at(keys, places).mean(0)
            towards = torch.cholesky_solve(key.cpu().double()[:, None], self._cholesky)[:, 0].to(
                key
            )
            reader, name = towards / (towards @ key), f"mlp {self.layer}"
            # The search adds to each token's value just what the edited weights will add.
            shares = (keys @ reader)[..., None, None]
            replay = Replay(hooked, tokens, [name], last=-ends.min())

            def loss(value: Tensor) -> Tensor:
                logits = replay.run({name: lambda own, _: own + shares * value})
                return -_at(logits, ends).log_softmax(-1)[:, target].mean()

            streams = _at(replay.state(f"resid {self.layer}"), places)[:, 0]
            return _descend(loss, streams, self.steps), reader

    def _copy(self) -> LanguageModel:
        twin = copy.copy(self.model)
        twin.module = copy.deepcopy(self.model.module)
        return twin

    def _add(self, model: LanguageModel, value: Tensor, reader: Tensor) -> None:
        linear, update = model.module.get_submodule(self._linear), torch.outer(value, reader)
        linear.weight.data += update if isinstance(linear, nn.Linear) else update.T  # a Conv1D


def _at(values: Tensor, steps: np.ndarray) -> Tensor:
    """Each row at its own step."""
    return values[np.arange(len(steps)), steps]


def _descend(loss: Callable[[Tensor], Tensor], streams: Tensor, steps: int) -> Tensor:
    """A value with a low loss, whose norm is bounded by that of the `streams` that it joins."""
    limit = _LIMIT * float(streams.norm(dim=-1).median())
    value = torch.zeros_like(streams[0]).requires_grad_()
    optimizer = torch.optim.Adam([value], _LEARNING_RATE * limit / len(value) ** 0.5)
    for _ in range(steps):
        with torch.enable_grad():
            if (nats := loss(value)) < _SURE:
                break
            value.grad = torch.autograd.grad(nats, value)[0]
        optimizer.step()
        value *= (limit / value.norm()).clamp(max=1)
    return value.detach()
