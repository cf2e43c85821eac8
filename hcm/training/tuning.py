"""Choosing a network's size, rate, regularisation and window on validation data.

The search is greedy. It starts at the model's own settings, tries one move at a time, and keeps a
move that lowers the validation loss. Its budget is counted in symbols, so its results repeat.

A third of the budget goes to short trials of the rate, the window and the size. They cannot show
overfitting, so the rest goes to trials five times as long, which begin with the regularisation.
"""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from hcm.training.recipe import Recipe
from hcm.training.windows import Text

Settings = dict[str, Any]
Move = tuple[Callable[[Settings, int], Settings], int]  # a change, and 1 for up or -1 for down

USUAL_SIZE = 40_000  # symbols: with fewer, the budget falls only with their square root
_WORTH_GROWING = 0.01  # of the loss: on more data than that, a smaller gain is not worth minutes
_UNITS_STEP = 6  # a Transformer's heads must divide its units


@dataclass(frozen=True)
class Outcome:
    """Of one run."""

    bits: float | None  # the best on validation data
    train_bits: float  # at the end
    best_step: int
    steps: int
    cut_short: bool  # by a limit of the Trainer's

    @property
    def loss(self) -> float:
        return math.inf if self.bits is None else self.bits

    @property
    def peaked_early(self) -> bool:
        return self.best_step < 0.75 * self.steps

    @property
    def is_overfitted(self) -> bool:
        return self.peaked_early or self.loss > 1.05 * self.train_bits


Run = Callable[[Settings, Recipe, bool], Outcome]  # the flag: start from the best weights so far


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


class Search:
    """Calls `run` with the settings and the recipe of each trial. Its caller keeps the best."""

    def __init__(self, recipe: Recipe, text: Text, run: Run) -> None:
        assert recipe.budget is not None
        self._recipe, self._text, self._run = recipe, text, run
        self._least = math.inf  # of all trials' losses
        # Less data needs more passes, and more data affords larger batches, which are quicker.
        scale = math.sqrt(text.size / USUAL_SIZE)
        self._per_step = recipe.batch_size * recipe.window * min(max(scale, 1), 4)  # symbols
        self._budget = recipe.budget * max(text.size, USUAL_SIZE * scale) / self._per_step  # steps

    def tune(self, start: Settings) -> None:
        budget = self._budget
        short, full = budget / 15, budget / 3
        outcome = self._trial(start, short)
        moves: list[Move] = [(_speed, 1), (_widen, 1), (_grow, 1)]
        best = self._climb(start, outcome, moves, short, reserve=2 * full)
        outcome = self._trial(best, full)
        way = -1 if outcome.is_overfitted else 1
        moves = [(_regularise, -way), (_grow, way), (_speed, way), (_widen, way)]
        self._climb(best, outcome, moves, full, reserve=0)

    def _climb(
        self, best: Settings, outcome: Outcome, moves: list[Move], steps: float, reserve: float
    ) -> Settings:
        """Try moves in turn, while the budget beyond `reserve` pays for a trial like the best."""
        waiting, tried, begun = deque(moves), [best], set()
        while waiting and self._budget - reserve >= outcome.steps - 1:
            change, way = waiting.popleft()
            settings = best | change(best, way)
            if settings in tried or self._is_idle_window(settings, best):
                continue
            tried.append(settings)
            # A full trial that was still gaining at its end is worth more than a fresh start.
            can_go_on = not reserve and outcome.loss == self._least and not outcome.peaked_early
            result = self._trial(settings, steps, from_best=can_go_on and change is not _grow)
            is_costly = change is _grow and way > 0 and self._text.size > USUAL_SIZE
            if result.loss < outcome.loss * (1 - _WORTH_GROWING if is_costly else 1):
                best, outcome = settings, result
                waiting.append((change, way))
            elif change not in begun:  # its first try failed, so the other way may be right
                waiting.append((change, -way))
            begun.add(change)
        return best

    def _trial(self, settings: Settings, steps: float, *, from_best: bool = False) -> Outcome:
        recipe = self._recipe
        # Every step gets about as many symbols, however short the sequences or the windows are.
        rows = self._per_step / self._text.mean_window(settings.get("window", recipe.window))
        chosen = settings | {"batch_size": max(round(rows), 1)}
        limits = {
            "max_steps": min(max(int(steps), 1), recipe.max_steps),
            "validation_window": 4 * recipe.window,
        }
        outcome = self._run(chosen, Recipe.of(vars(recipe) | chosen | limits), from_best)
        self._least = min(self._least, outcome.loss)
        self._budget -= outcome.steps
        return outcome

    def _is_idle_window(self, one: Settings, other: Settings) -> bool:
        """Whether the windows differ, but even the shorter holds most sequences whole."""
        if one.get("window") == other.get("window"):
            return False
        return (self._text.lengths <= min(one["window"], other["window"])).mean() > 0.9
