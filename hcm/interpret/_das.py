"""Is the current chunk a causal variable? Distributed alignment search."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from hcm.core.errors import check_int
from hcm.interpret._finding import FEWEST_CASES, Finding, generator, need_cases
from hcm.interpret._hooks import Hook, Subject, inspecting, layer_list
from hcm.interpret._labelled import Labelled, example, halves, true_next, windows

_MEASURES = ("next", "later")
_CANDIDATES = 4  # drawn for each interchange that is wanted
_BATCH, _LEARNING_RATE, _DRAWS = 32, 0.05, 5


class _Interchanges(NamedTuple):
    """A base context and a source's next symbol, the source's context, and what should follow."""

    bases: np.ndarray
    sources: np.ndarray
    ahead: np.ndarray  # 0 asks for the source's next symbol, and 1 for the one after it
    targets: np.ndarray


def das(
    module: nn.Module,
    data: Labelled,
    *,
    layers: str | list[str],
    rank: int = 4,
    steps: int = 100,
    count: int = 256,
    context: int = 12,
    seed: int | None = 0,
) -> dict[str, Finding]:
    """Is there a subspace that, copied at one step, makes the module carry on another chunk?

    Base and source end in the same symbol, at different places in different chunks. A subspace of
    `rank` dimensions in each of `layers` is trained for `steps` on the first half of the data.
    Measures interchange accuracy on the second half: `next` for the source's next symbol, and
    `later` for the one after it, which only a variable that is carried forward can decide. `later`
    is absent if the chunks are too short. The controls: a `random subspace`, and `no interchange`.
    The details hold each layer's `basis`; a unit of an LSTM has two rows, its output and its cell.
    """
    rng, names = generator(seed), layer_list(layers)
    rank, steps = check_int("rank", rank, 1), check_int("steps", steps, 1)
    fitting, scoring = (_draw(half, count, context, rng) for half in halves(data))
    with inspecting(module, example(data, context + 1)) as subject:
        trainer, scorer = _Swapper(subject, names, fitting), _Swapper(subject, names, scoring)
        learned = trainer.random_bases(rank, rng)
        optimizer = torch.optim.Adam([basis.requires_grad_() for basis in learned], _LEARNING_RATE)
        for _ in range(steps):
            with torch.enable_grad():
                loss = trainer.loss(learned, rng.integers(len(fitting.targets), size=_BATCH))
                loss = loss + 0 * sum(basis.sum() for basis in learned)
                for basis, slope in zip(learned, torch.autograd.grad(loss, learned), strict=True):
                    basis.grad = slope
            optimizer.step()
        hits, untouched = scorer.hits(learned), scorer.hits(None)
        at_random = np.mean([scorer.hits(scorer.random_bases(rank, rng)) for _ in range(_DRAWS)], 0)
        bases = [torch.linalg.qr(basis).Q.cpu().numpy() for basis in learned]
    details, findings = {"basis": dict(zip(names, bases, strict=True))}, {}
    for ahead, measure in enumerate(_MEASURES):
        if (rows := scoring.ahead == ahead).sum() >= FEWEST_CASES:
            controls = {"random subspace": at_random[rows], "no interchange": untouched[rows]}
            means = {name: values.mean() for name, values in controls.items()}
            findings[measure] = Finding(hits[rows].mean(), means, details)
    return findings


def _draw(data: Labelled, count: int, context: int, rng: np.random.Generator) -> _Interchanges:
    """With a truth, only interchanges that change its likeliest symbol to the target are kept."""
    count = check_int("count", count, FEWEST_CASES)
    symbols, chunks, offsets = (
        windows(array, context, 2) for array in (data.symbols, data.chunks, data.offsets)
    )
    now, drawn = context - 1, []
    order = np.argsort(symbols[:, now], kind="stable")
    for ahead in range(len(_MEASURES)):
        source = np.flatnonzero(offsets[:, context + ahead] > ahead)
        source = rng.choice(source, size=_CANDIDATES * count if len(source) else 0)
        alike = (np.searchsorted(symbols[order, now], symbols[source, now] + i) for i in (0, 1))
        base = order[rng.integers(*alike)]
        bases = np.concatenate([symbols[base, :context], symbols[source, context, None]], axis=1)
        targets = symbols[source, context + ahead]
        keep = (chunks[base, now] != chunks[source, now]) | (
            offsets[base, now] != offsets[source, now]
        )
        if data.truth is not None:
            for inputs, wanted in ((symbols[source], True), (bases, False)):
                likeliest = true_next(data.truth, inputs[keep, : context + ahead]).argmax(1)
                keep[keep] = (likeliest == targets[keep]) == wanted
        rows = np.flatnonzero(keep)[:count]
        if not ahead:
            need_cases(len(rows), "interchanges between chunks that share a symbol")
        sources = symbols[source[rows], : context + 1]
        drawn.append((bases[rows], sources, np.full(len(rows), ahead), targets[rows]))
    return _Interchanges(*map(np.concatenate, zip(*drawn, strict=True)))


class _Swapper:
    """Runs the bases with a subspace of each layer taken from the sources, at one step."""

    def __init__(self, subject: Subject, layers: list[str], cases: _Interchanges) -> None:
        self._subject, self._cases, self._step = subject, cases, cases.bases.shape[1] - 2
        self._donors = {name: subject.state(name, cases.sources, self._step) for name in layers}

    def random_bases(self, rank: int, rng: np.random.Generator) -> list[Tensor]:
        widths = [donor[0].numel() for donor in self._donors.values()]
        check_int("rank", rank, 1, min(widths))
        drawn = (rng.normal(size=(width, rank)) / np.sqrt(width) for width in widths)
        return [self._subject.tensor(basis.astype(np.float32)) for basis in drawn]

    def loss(self, bases: list[Tensor], rows: np.ndarray) -> Tensor:
        targets = self._subject.tensor(self._cases.targets[rows])
        return nn.functional.cross_entropy(self._logits(bases, rows), targets)

    def hits(self, bases: list[Tensor] | None) -> np.ndarray:
        answers = self._logits(bases, np.arange(len(self._cases.targets))).argmax(-1)
        return answers.cpu().numpy() == self._cases.targets

    def _logits(self, bases: list[Tensor] | None, rows: np.ndarray) -> Tensor:
        def hook(name: str, basis: Tensor) -> Hook:
            def swap(own: Tensor, _: slice) -> Tensor:
                axes = torch.linalg.qr(basis).Q.to(own)
                difference = (self._donors[name][rows] - own).flatten(2)
                return own + (difference @ axes @ axes.T).reshape(own.shape)

            return self._subject.state_hook(name, swap, self._step)

        hooks = {name: hook(name, b) for name, b in zip(self._donors, bases or [], strict=False)}
        logits = self._subject.logits(self._cases.bases[rows], hooks)
        return logits[np.arange(len(rows)), self._step + self._cases.ahead[rows]]
