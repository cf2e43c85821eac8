"""Where is a fact recalled? Causal tracing (Meng, Bau, Andonian and Belinkov, 2022)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hcm.core.errors import InputError, as_list, check_float, check_int
from hcm.interpret.engine.language_model import LanguageModel
from hcm.interpret.finding import Finding, generator
from hcm.interpret.methods.circuit import need_gain, recovered
from hcm.interpret.methods.patcher import Patcher
from hcm.interpret.tasks.batches import Batch
from hcm.interpret.tasks.metrics import log_probability
from hcm.interpret.tasks.task import Task, examining

_SUBJECT, _LAST = "last subject token", "last token"


@dataclass(frozen=True)
class Fact:
    """Fact("The capital of {} is", "France", " Paris"). The answer is one token, with its space.

    `paraphrases` are other templates for the same fact, by which an edit is judged.
    """

    template: str
    subject: str
    answer: str
    paraphrases: Sequence[str] = ()

    def __post_init__(self) -> None:
        if isinstance(self.paraphrases, str):
            raise InputError("paraphrases must be a list of templates")
        for template in (self.template, *self.paraphrases):
            if not isinstance(template, str) or template.count("{}") != 1:
                raise InputError(
                    f"a template holds {{}} once, for the subject, unlike {template!r}"
                )
        if not isinstance(self.subject, str) or not self.subject.strip():
            raise InputError(f"a fact's subject must be text, not {self.subject!r}")

    @property
    def prompt(self) -> str:
        return self.template.replace("{}", self.subject)

    @property
    def rephrased(self) -> list[str]:
        return [template.replace("{}", self.subject) for template in self.paraphrases]


def check_facts(model: Any, facts: Any) -> list[Fact]:
    if not isinstance(model, LanguageModel):
        raise InputError(f"facts are text, and need a LanguageModel, not {type(model).__name__}")
    listed = as_list(facts)
    if not listed or not all(isinstance(fact, Fact) for fact in listed):
        raise InputError(f"expected a Fact or a list of them, not {facts!r}")
    return listed


def subject_tokens(model: LanguageModel, fact: Fact) -> range:
    """The positions in the prompt of the tokens that overlap the subject."""
    start = fact.template.index("{}")
    found = model.tokenizer(fact.prompt, add_special_tokens=False, return_offsets_mapping=True)
    spans = found["offset_mapping"]
    before = sum(1 for _ in takewhile(lambda span: span[1] <= start, spans))
    stop = sum(begin < start + len(fact.subject) for begin, _ in spans)
    return range(len(model.start) + before, len(model.start) + stop)


def trace(
    model: LanguageModel,
    facts: Fact | Sequence[Fact],
    *,
    noise: float = 3.0,
    samples: int = 4,
    window: int = 3,
    seed: int | None = 0,
) -> dict[str, Finding]:
    """Hide each fact's subject in noise. Which one clean state brings the answer back?

    The noise on the subject's embeddings has `noise` times the standard deviation of the token
    embeddings, and is drawn `samples` times. MLPs and heads are restored in a `window` of layers.

    Measures, for `resid`, `mlp` and `heads`, the share of the answer's log probability that returns
    in the best layer. That is at the subject's last token for the first two, and at the prompt's
    last for `heads`. The controls are that layer at the other tokens that are traced, and the
    `other layers`. The details hold the best `layer`, all shares as `map` by token and layer, and
    the mean log probability when `clean` and when `corrupted`.
    """
    rng, noise = generator(seed), check_float("noise", noise, 0, ends="()")
    cases = check_facts(model, facts) * check_int("samples", samples, 1)
    reach = check_int("window", window, 1) / 2
    spans = [subject_tokens(model, fact) for fact in cases]
    lengths = [len(model.encode(fact.prompt)) for fact in cases]
    places = {
        "first subject token": [span[0] for span in spans],
        _SUBJECT: [span[-1] for span in spans],
        "next token": [min(span.stop, n - 1) for span, n in zip(spans, lengths, strict=True)],
        _LAST: [n - 1 for n in lengths],
    }
    answers = log_probability(model.tokens(fact.answer for fact in cases))
    task = Task([fact.prompt for fact in cases], None, answers)
    embedding = model.module.get_input_embeddings()
    table = embedding.weight
    spread = float(embedding(torch.arange(len(table), device=table.device)).std())  # Gemma scales
    drawn = [rng.normal(0, noise * spread, (len(span), table.shape[1])) for span in spans]

    with examining(model, task) as hooked:

        def noise_of(batch: Batch) -> Tensor:
            added = np.zeros((*batch.clean.shape, table.shape[1]), dtype=np.float32)
            for i, row in enumerate(batch.rows):
                added[i, spans[row]] = drawn[row]
            return hooked.tensor(added)

        depth = len(hooked.adapted("tracing").blocks)
        patcher = need_gain(Patcher(hooked, task, list(hooked.sites), restore=True, noise=noise_of))
        maps = {}
        for kind in ("resid", "mlp", "heads"):
            near = 0.5 if kind == "resid" else reach
            masks = [
                patcher.mask(f"{kind} {i}" for i in range(depth) if -near < i - layer <= near)
                for layer in range(depth)
            ]
            maps[kind] = {
                place: np.array([recovered(patcher, mask, steps) for mask in masks])
                for place, steps in places.items()
            }
    ends = {"clean": patcher.clean, "corrupted": patcher.corrupted}
    return {
        kind: _peak(shares, _LAST if kind == "heads" else _SUBJECT, ends)
        for kind, shares in maps.items()
    }


def _peak(shares: dict[str, np.ndarray], place: str, ends: dict[str, float]) -> Finding:
    layer = int(shares[place].argmax())
    controls = {other: each[layer] for other, each in shares.items() if other != place}
    if len(shares[place]) > 1:
        controls["other layers"] = np.delete(shares[place], layer).mean()
    return Finding(shares[place][layer], controls, {"layer": layer, "map": shares, **ends})
