"""Can a fact be rewritten? A rank-one edit of one MLP (ROME; Meng et al., 2022)."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hcm.core.errors import InputError, check_int
from hcm.interpret._adapters import Adapter
from hcm.interpret._batches import batches, in_order
from hcm.interpret._finding import Finding, generator
from hcm.interpret._hooks import Subject
from hcm.interpret._language_model import LanguageModel
from hcm.interpret._replay import Replay
from hcm.interpret._task import examining, unscored
from hcm.interpret._tracing import Fact, check_facts, subject_tokens

# The fact is also stated after these, so that the edit does not hang on the subject's position.
_OPENINGS = ("", "That is so. ", "He said yes. ")
_DAMPING = 0.01  # added to the keys' second moment, in units of its mean diagonal
_LEARNING_RATE = 0.05  # of the value, in units of its limit per coordinate
_LIMIT = 2.0  # of the value's norm, in units of the residual stream's
_SURE = 0.05  # nats: with so small a loss, the search for a value stops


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

    def __init__(self, model: LanguageModel, *, layer: int, inputs: Any, steps: int = 25) -> None:
        if not isinstance(model, LanguageModel):
            raise InputError(f"an Editor needs a LanguageModel, not {type(model).__name__}")
        self.model, self.steps = model, check_int("steps", steps, 1)
        with examining(model, task := unscored(inputs)) as subject:
            adapter = subject.adapted("editing")
            self.layer = check_int("layer", layer, 0, len(adapter.blocks) - 1)
            keys = (self._keys(subject, b.clean).flatten(0, 1) for b in batches(subject, task))
            moment = reduce(torch.add, (each.T @ each for each in keys)).double()
        moment.diagonal().add_(_DAMPING * moment.diagonal().mean())
        self._cholesky = torch.linalg.cholesky(moment)

    def edit(self, fact: Fact, answer: str) -> LanguageModel:
        """A copy of the model that gives `answer` for the fact."""
        return self._changed(*self._update(fact, answer))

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
        task = unscored([fact.prompt, *fact.rephrased, *(other.prompt for other in others)])
        cut = 1 + len(fact.paraphrases)

        def judge(model: LanguageModel) -> dict[str, float]:
            with examining(model, task) as subject:
                parts, rows = batches(subject, task), []
                for batch in parts:
                    logits = subject.logits(batch.clean, last=1)[:, 0]
                    rows.append(
                        torch.stack([logits.argmax(-1), logits[:, new] > logits[:, old]], 1)
                    )
            said, prefers = in_order(parts, rows).T
            found = {"rewritten": float(said[0] == new), "unrelated": (said[cut:] == right).mean()}
            return found | ({"paraphrases": prefers[1:cut].mean()} if fact.paraphrases else {})

        edited = judge(self._changed(value, reader))
        controls = {
            "no edit": judge(self.model),
            "random edit": judge(self._changed(drawn * value.norm() / drawn.norm(), reader)),
        }
        return {
            measure: Finding(score, {name: each[measure] for name, each in controls.items()})
            for measure, score in edited.items()
        }

    def _linear(self, adapter: Adapter) -> Any:
        return adapter.blocks[self.layer].get_submodule(adapter.mlp_output)

    def _keys(self, subject: Subject, tokens: np.ndarray) -> Tensor:
        seen: list[Tensor] = []
        linear = self._linear(subject.adapted("editing"))
        with linear.register_forward_pre_hook(lambda _, given: seen.append(given[0])):
            subject.logits(tokens, last=1, blocks=slice(self.layer + 1))
        return seen[0]

    def _update(self, fact: Fact, answer: str) -> tuple[Tensor, Tensor]:
        """d and u / (uᵀ k), whose outer product is the update."""
        (fact,), (target,) = check_facts(self.model, [fact]), self.model.tokens([answer])
        stated = [replace(fact, template=opening + fact.template) for opening in _OPENINGS]
        places = np.array([subject_tokens(self.model, each)[-1] for each in stated])
        with examining(self.model, task := unscored([each.prompt for each in stated])) as subject:
            runs = [(batch.clean, places[batch.rows]) for batch in batches(subject, task)]
            keys = torch.cat([self._keys(subject, t)[np.arange(len(t)), at] for t, at in runs])
            key = keys.mean(0)
            towards = torch.cholesky_solve(key.double()[:, None], self._cholesky)[:, 0].to(key)
            reader = towards / (towards @ key)
            return self._value(subject, runs, reader, target), reader

    def _value(
        self,
        subject: Subject,
        runs: list[tuple[np.ndarray, np.ndarray]],
        reader: Tensor,
        target: int,
    ) -> Tensor:
        """The search adds to each token's value just what the edited weights will add."""
        name = f"mlp {self.layer}"
        replays = [Replay(subject, tokens, [name]) for tokens, _ in runs]
        shares = [(self._keys(subject, tokens) @ reader)[..., None, None] for tokens, _ in runs]
        streams = [
            replay.state(f"resid {self.layer}")[np.arange(len(at)), at, 0]
            for replay, (_, at) in zip(replays, runs, strict=True)
        ]
        limit = _LIMIT * float(torch.cat(streams).norm(dim=-1).median())
        value = torch.zeros_like(streams[0][0]).requires_grad_()
        optimizer = torch.optim.Adam([value], _LEARNING_RATE * limit / len(value) ** 0.5)
        for _ in range(self.steps):
            with torch.enable_grad():
                logits = [
                    replay.run({name: partial(_add, share * value)})[:, 0]
                    for replay, share in zip(replays, shares, strict=True)
                ]
                loss = -torch.cat(logits).log_softmax(-1)[:, target].mean()
                if loss < _SURE:
                    break
                value.grad = torch.autograd.grad(loss, value)[0]
            optimizer.step()
            value *= (limit / value.norm()).clamp(max=1)
        return value.detach()

    def _changed(self, value: Tensor, reader: Tensor) -> LanguageModel:
        changed = copy.copy(self.model)
        changed.module = copy.deepcopy(self.model.module)
        with examining(changed, unscored([[0]])) as subject:
            linear, update = self._linear(subject.adapted("editing")), torch.outer(value, reader)
            linear.weight += update if isinstance(linear, nn.Linear) else update.T  # GPT-2's Conv1D
        return changed


def _add(change: Tensor, state: Tensor, _: slice) -> Tensor:
    return state + change
