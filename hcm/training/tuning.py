"""Choosing a network's size, rate, regularisation and window on validation data.

The search is greedy. It starts at the model's own settings, tries one move at a time, and keeps a
move that lowers the validation loss. Its budget is counted in symbols, so its results repeat.
"""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from hcm.training.recipe import Recipe
from hcm.training.windows import Text

Settings = dict[str, Any]

LEAST_SYMBOLS = 20_000  # less data gets the budget of this much, as it needs more passes
TRIALS = 5  # a trial may take this share of the budget: the start, and each kind of move once
_UNITS_STEP = 6  # a Transformer's heads must divide its units


@dataclass(frozen=True)
class Outcome:
    """Of one run."""

    bits: float | None  # the best on validation data
    best_step: int
    steps: int
    cut_short: bool  # by a limit of the Trainer's

    @property
    def loss(self) -> float:
        return math.inf if self.bits is None else self.bits


def _regularise(settings: Settings, way: int) -> Settings:
    changed = {"weight_decay": settings["weight_decay"] * 3.0**way}
    if "dropout" in settings:
        changed["dropout"] = round(min(max(settings["dropout"] + 0.15 * way, 0), 0.7), 2)
    return changed


def _speed(settings: Settings, way: int) -> Settings:
    return {"learning_rate": settings["learning_rate"] * 2.0**way}


def _widen(settings: Settings, way: int) -> Settings:
    return {"window": max(round(settings["window"] * 2.0**way), 2)} if "window" in settings else {}


def _grow(settings: Settings, way: int) -> Settings:
    if "units" not in settings:
        return {}
    return {"units": max(round(settings["units"] * 1.5**way / _UNITS_STEP), 1) * _UNITS_STEP}


def tune(
    start: Settings, recipe: Recipe, text: Text, run: Callable[[Settings, Recipe], Outcome]
) -> None:
    """Call `run` with the settings and the recipe of each trial, until the budget is spent."""
    assert recipe.budget is not None
    per_step = recipe.batch_size * recipe.window
    budget = recipe.budget * max(text.size, LEAST_SYMBOLS) / per_step  # in steps
    longest = min(max(int(budget / TRIALS), 1), recipe.max_steps)
    shared = replace(recipe, max_steps=longest, validation_window=8 * recipe.window)

    def trial(settings: Settings) -> Outcome:
        # Every step gets about as many symbols, however short the sequences or the windows are.
        rows = round(per_step / text.mean_window(settings.get("window", recipe.window)))
        chosen = settings | {"batch_size": max(rows, 1)}
        return run(chosen, Recipe.of(vars(shared) | chosen))

    best, outcome = start, trial(start)
    budget -= outcome.steps
    # A network that was at its best early on has overfitted, and is first given more restraint.
    way = -1 if outcome.best_step < 0.75 * outcome.steps else 1
    moves = deque([(_regularise, -way), (_speed, 1), (_widen, way), (_grow, way)])
    tried, begun = [start], set()
    while moves and budget >= outcome.steps:
        move, way = moves.popleft()
        settings = best | move(best, way)
        if settings in tried or _same_windows(settings, best, text):
            continue
        tried.append(settings)
        result = trial(settings)
        budget -= result.steps
        if result.loss < outcome.loss:
            best, outcome = settings, result
            moves.append((move, way))
        elif move not in begun:  # its first try failed, so the other way may be the right one
            moves.append((move, -way))
        begun.add(move)


def _same_windows(one: Settings, other: Settings, text: Text) -> bool:
    """Whether the two have different windows, of which the shorter holds nearly every sequence."""
    if one.get("window") == other.get("window"):
        return False
    return (text.lengths <= min(one["window"], other["window"])).mean() > 0.95
