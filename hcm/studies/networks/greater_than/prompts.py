"""Prompts like "The war lasted from the year 1732 to the year 17", with model-written nouns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hcm import interpret
from hcm.core.errors import InputError

if TYPE_CHECKING:
    from torch import Tensor

TEMPLATE = "The {} lasted from the year {}{:02} to the year {}"
# Components are chosen with the first nouns. New prompts have the others.
NOUNS = (
    "war reign siege dynasty famine voyage alliance conflict expedition marriage plague rebellion "
    "journey occupation trial feud construction campaign exile drought",
    "empire truce crusade revolt partnership dispute treaty rivalry epidemic migration kingdom "
    "friendship project rule struggle crisis mission peace relationship decline",
)
CENTURIES, YEARS = range(11, 18), range(2, 99)


class Prompt(NamedTuple):
    noun: str
    century: int
    year: int

    def text(self, year: int | None = None) -> str:
        return TEMPLATE.format(self.noun, self.century, year or self.year, self.century)


class Prompts:
    """Draws prompts whose nouns are one token, and whose years are two: " 17" and "32"."""

    def __init__(self, model: interpret.LanguageModel, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        self._nouns = [
            [noun for noun in nouns.split() if model.is_token(f" {noun}")] for nouns in NOUNS
        ]

        def splits(century: int, year: int) -> bool:
            parts = model.decode(model.continuation(f" {century}{year:02}"))
            return parts == [f" {century}", f"{year:02}"]

        usable = [century for century in CENTURIES if splits(century, 1)]
        self._centuries = {
            y: found for y in YEARS if (found := [c for c in usable if splits(c, y)])
        }
        if len(self._centuries) < 4 or not all(self._nouns):
            raise InputError(
                f'greater_than needs a tokenizer that cuts " 1732" into " 17" and "32", and has '
                f"common nouns as tokens; that of {model.name} does not"
            )
        self._endings = np.array(model.tokens(f"{year:02}" for year in range(100)))
        self.years = list(self._centuries)
        # Of the start year's last two digits, counted from the end.
        self.position = -len(model.continuation(" to the year 17")) - 1

    def draw(self, count: int, *, new: bool, years: Sequence[int] = ()) -> list[Prompt]:
        """The years are spread evenly, in random order."""
        rng, among = self._rng, np.array(years or self.years)
        drawn = rng.permutation(among[((np.arange(count) + 0.5) * len(among) / count).astype(int)])
        nouns = self._nouns[1 if new else 0]
        return [
            Prompt(str(rng.choice(nouns)), int(rng.choice(self._centuries[y])), y)
            for y in drawn.tolist()
        ]

    def with_held_out_years(self, count: int) -> list[Prompt]:
        """The second half has other nouns and other years than the first."""
        first = self.draw(count // 2, new=False, years=self.years[::2])
        return first + self.draw(count // 2, new=True, years=self.years[1::2])

    def task(self, prompts: list[Prompt]) -> interpret.Task:
        """The metric is p(a later year) − p(any other). Corrupted prompts start in the year 01."""
        later = [self._endings[prompt.year + 1 :] for prompt in prompts]
        others = [self._endings[: prompt.year + 1] for prompt in prompts]
        metric = interpret.probability_difference(later, others)
        return interpret.Task([p.text() for p in prompts], [p.text(1) for p in prompts], metric)

    def interchanges(self, prompts: list[Prompt]) -> interpret.Task:
        """Each prompt against itself with another start year from its own half of the prompts.

        The metric is the probability of the years between the two, with the sign that makes it
        higher for the prompt's own year.
        """
        others, signs, cut = [], np.zeros((len(prompts), 100), dtype=np.float32), len(prompts) // 2
        for i, prompt in enumerate(prompts):
            half = {each.year for each in (prompts[:cut] if i < cut else prompts[cut:])}
            fitting = [
                y for y in sorted(half - {prompt.year}) if prompt.century in self._centuries[y]
            ]
            others.append(int(self._rng.choice(fitting or [1])))
            low, high = sorted((prompt.year, others[-1]))
            signs[i, low + 1 : high + 1] = 1 if prompt.year == low else -1

        def metric(logits: Tensor, rows: np.ndarray) -> Tensor:
            return (logits.softmax(-1)[:, self._endings] * logits.new_tensor(signs[rows])).sum(-1)

        swapped = [prompt.text(year) for prompt, year in zip(prompts, others, strict=True)]
        return interpret.Task([prompt.text() for prompt in prompts], swapped, metric)
