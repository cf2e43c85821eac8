"""Does it do the task at all? The metric on clean and on corrupted prompts."""

import numpy as np

from hcm.interpret.engine.hooks import HookedModel, Model
from hcm.interpret.finding import Finding
from hcm.interpret.tasks.batches import batches, in_order
from hcm.interpret.tasks.pairs import Pairs
from hcm.interpret.tasks.task import Task, examining

_TIE = 1e-5  # bits


def behaviour(module: Model, pairs: Task) -> dict[str, Finding]:
    """Is the metric higher after a clean prompt than after its corrupted one?

    `pairs` is any `Task`. Measures `preference`: the share of pairs where it is, a tie counting
    half. For `Pairs`, the details hold each pair's gain in `bits`. Any other task also measures the
    mean `metric`, against that of the `corrupted` prompts; the details hold each prompt's value.
    A task without corrupted prompts has that measure alone.
    """
    with examining(module, pairs) as hooked:
        clean = _metric(hooked, pairs)
        corrupted = _metric(hooked, pairs, corrupted=True) if pairs.is_paired else clean
    bits = (clean - corrupted) / np.log(2)
    wins = np.where(np.abs(bits) < _TIE, 0.5, bits > 0).mean()
    if isinstance(pairs, Pairs):
        return {"preference": Finding(wins, {"chance": 0.5}, {"bits": bits})}
    if not pairs.is_paired:
        return {"metric": Finding(clean.mean(), {}, {"clean": clean})}
    details = {"clean": clean, "corrupted": corrupted}
    return {
        "metric": Finding(clean.mean(), {"corrupted": corrupted.mean()}, details),
        "preference": Finding(wins, {"chance": 0.5}, details),
    }


def _metric(hooked: HookedModel, task: Task, *, corrupted: bool = False) -> np.ndarray:
    """Each prompt's metric, with nothing changed in the model."""
    parts, values = batches(hooked, task), []
    for batch in parts:
        logits = hooked.logits(batch.corrupted if corrupted else batch.clean, last=task.last or 1)
        values.append(task.score(logits, batch.rows))
    return in_order(parts, values)
