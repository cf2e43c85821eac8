"""Is the current chunk, or what a task varies, a causal variable? Distributed alignment search."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from hcm.core.errors import check_int
from hcm.interpret.engine.hooks import Hook, HookedModel, Model, inspecting, layer_list
from hcm.interpret.finding import FEWEST_CASES, Finding, generator, need_cases
from hcm.interpret.methods.circuit import chooser_and_scorer, recovered
from hcm.interpret.methods.patcher import Patcher, Sides
from hcm.interpret.tasks.batches import Position, half_positions
from hcm.interpret.tasks.labelled import Labelled, example, halves, true_next, windows
from hcm.interpret.tasks.task import Task, examining

_MEASURES = ("next", "later")
_CANDIDATES = 4  # drawn for each interchange that is wanted
_BATCH, _LEARNING_RATE, _DRAWS = 32, 0.05, 5
_STRIDE = 0.3  # the length of a step of a unit vector of the basis, whatever its width


class _Interchanges(NamedTuple):
    """A base context and a source's next symbol, the source's context, and what should follow."""

    bases: np.ndarray
    sources: np.ndarray
    ahead: np.ndarray  # 0 asks for the source's next symbol, and 1 for the one after it
    targets: np.ndarray


def das(
    module: Model,
    data: Labelled | Task,
    *,
    layers: str | list[str],
    rank: int = 4,
    steps: int = 100,
    count: int = 256,
    context: int = 12,
    position: Position = -1,
    seed: int | None = 0,
) -> dict[str, Finding]:
    """Is there a subspace that, copied at one step, makes the module carry on another chunk?

    Base and source end in the same symbol, at different places in different chunks. A subspace of
    `rank` dimensions in each of `layers` is trained for `steps` on the first half of the data.
    Measures interchange accuracy on the second half: `next` for the source's next symbol, and
    `later` for the one after it, which only a variable that is carried forward can decide. `later`
    is absent if the chunks are too short. The controls: a `random subspace`, and `no interchange`.
    The details hold each layer's `basis`; a unit of an LSTM has two rows, its output and its cell.

    For a `Task`, the subspace is copied from the clean prompts to the corrupted ones at `position`,
    and trained to give each the clean one's metric. Measures the share of the gain that is
    `recovered`. The details also hold that share for the `whole` layers.
    """
    rng, names = generator(seed), layer_list(layers)
    rank, steps = check_int("rank", rank, 1), check_int("steps", steps, 1)
    if isinstance(data, Task):
        return _of_task(module, data, names, position, rank, steps, rng)
    fitting, scoring = (_draw(half, count, context, rng) for half in halves(data))
    with inspecting(module, example(data, context + 1)) as hooked:
        trainer, scorer = _Swapper(hooked, names, fitting), _Swapper(hooked, names, scoring)
        learned = trainer.random_bases(rank, rng)
        drawn = (rng.integers(len(fitting.targets), size=_BATCH) for _ in range(steps))
        _train(learned, (partial(trainer.loss, learned, rows) for rows in drawn), _LEARNING_RATE)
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


def _of_task(
    module: Model,
    task: Task,
    layers: list[str],
    position: Position,
    rank: int,
    steps: int,
    rng: np.random.Generator,
) -> dict[str, Finding]:
    with examining(module, task) as hooked:
        halved = chooser_and_scorer(hooked, task, layers, restore=True, batch_size=_BATCH)
        trainer, scorer = halved
        places = dict(zip(halved, half_positions(position, task), strict=True))

        def logits(patcher: Patcher, bases: list[Tensor], sides: Sides) -> Tensor:
            copies, unchanged = patcher.patches(sides, patcher.mask(layers), places[patcher])

            def swap(name: str, basis: Tensor, own: Tensor, at: slice) -> Tensor:
                return _towards(own, copies[name](own, at), basis)

            changes = {n: partial(swap, n, b) for n, b in zip(layers, bases, strict=True)}
            return sides.base.run(changes, unchanged)

        def loss(sides: Sides) -> Tensor:
            metric = trainer.task.score(logits(trainer, learned, sides), sides.batch.rows)
            return (metric - sides.donor_metric).square().mean()

        def share(bases: list[Tensor]) -> float:
            return scorer.share_of_gain(scorer.mean(partial(logits, scorer, bases)))

        widths = [donor[0, 0].numel() for donor in trainer[0].donors.values()]
        learned = _random_bases(hooked, widths, rank, rng)
        losses = (partial(loss, trainer[step % len(trainer)]) for step in range(steps))
        _train(learned, losses, _STRIDE / max(widths) ** 0.5)
        at_random = [share(_random_bases(hooked, widths, rank, rng)) for _ in range(_DRAWS)]
        bases = [torch.linalg.qr(basis).Q.cpu().numpy() for basis in learned]
        details = {
            "basis": dict(zip(layers, bases, strict=True)),
            "whole": recovered(scorer, scorer.mask(layers), places[scorer]),
        }
        controls = {"random subspace": float(np.mean(at_random))}
        return {"recovered": Finding(share(learned), controls, details)}


def _random_bases(
    hooked: HookedModel, widths: list[int], rank: int, rng: np.random.Generator
) -> list[Tensor]:
    check_int("rank", rank, 1, min(widths))
    drawn = (rng.normal(size=(width, rank)) / np.sqrt(width) for width in widths)
    return [hooked.tensor(basis.astype(np.float32)) for basis in drawn]


def _train(bases: list[Tensor], losses: Iterable[Callable[[], Tensor]], rate: float) -> None:
    optimizer = torch.optim.Adam([basis.requires_grad_() for basis in bases], rate)
    for loss in losses:
        with torch.enable_grad():
            # The zero keeps the gradient defined for a layer that the logits do not depend on.
            value = loss() + 0 * sum(basis.sum() for basis in bases)
            for basis, slope in zip(bases, torch.autograd.grad(value, bases), strict=True):
                basis.grad = slope
        optimizer.step()


def _towards(own: Tensor, donor: Tensor, basis: Tensor) -> Tensor:
    """`own`, with the donor's coordinates in the subspace that `basis` spans."""
    axes = torch.linalg.qr(basis).Q.to(own)
    return own + ((donor - own).flatten(2) @ axes @ axes.T).reshape(own.shape)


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

    def __init__(self, hooked: HookedModel, layers: list[str], cases: _Interchanges) -> None:
        self._hooked, self._cases, self._step = hooked, cases, cases.bases.shape[1] - 2
        self._donors = {name: hooked.state(name, cases.sources, self._step) for name in layers}

    def random_bases(self, rank: int, rng: np.random.Generator) -> list[Tensor]:
        widths = [donor[0].numel() for donor in self._donors.values()]
        return _random_bases(self._hooked, widths, rank, rng)

    def loss(self, bases: list[Tensor], rows: np.ndarray) -> Tensor:
        targets = self._hooked.tensor(self._cases.targets[rows])
        return nn.functional.cross_entropy(self._logits(bases, rows), targets)

    def hits(self, bases: list[Tensor] | None) -> np.ndarray:
        answers = self._logits(bases, np.arange(len(self._cases.targets))).argmax(-1)
        return answers.cpu().numpy() == self._cases.targets

    def _logits(self, bases: list[Tensor] | None, rows: np.ndarray) -> Tensor:
        def hook(name: str, basis: Tensor) -> Hook:
            def swap(own: Tensor, _: slice) -> Tensor:
                return _towards(own, self._donors[name][rows], basis)

            return self._hooked.state_hook(name, swap, self._step)

        hooks = {name: hook(name, b) for name, b in zip(self._donors, bases or [], strict=False)}
        logits = self._hooked.logits(self._cases.bases[rows], hooks)
        return logits[np.arange(len(rows)), self._step + self._cases.ahead[rows]]
