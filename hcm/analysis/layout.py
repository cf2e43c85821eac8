"""Who is compared with whom: subjects, the factors that group them, and covariates."""

import re
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from hcm.analysis.timeline import labels_of, numbered, some
from hcm.core.errors import InputError, as_list, check_choice, check_flag
from hcm.stats.permutation import LEVEL, smallest_p

_ALIKE = 0.9  # groups are equally long if matching their lengths would leave each this share
_NUMBER = re.compile(r"(?:(?<!\w)-)?\d*\.?\d+(?:[eE][-+]?\d+)?")


class NoTestError(InputError):
    """The data are in order, but the groups are too small or too unlike for a test."""


@dataclass(frozen=True)
class Factor:
    """One way to group the rows, such as by dose."""

    name: str
    levels: list[Any]  # the reference first or, for a trend, in rising order
    codes: np.ndarray  # each row's index of `levels`
    trend: bool = False

    @classmethod
    def of(cls, name: str, labels: list[Any], reference: Any, trend: Any = False) -> "Factor":
        levels = list(dict.fromkeys(labels))
        rising = _by_number(levels)
        if reference is not None:
            check_choice("the reference group", reference, levels)
        if trend is False:
            first = levels[0] if reference is None else reference
            levels = sorted(rising or levels, key=lambda level: level != first)
        else:
            ordered = rising if trend is True else as_list(trend)
            if len(ordered) != len(levels) or set(ordered) != set(levels):
                raise InputError(
                    "a trend needs the order of the groups: set trend to a list of each of "
                    f"{some(map(repr, levels))} once, from the lowest to the highest"
                )
            levels = ordered
        codes = np.array([levels.index(label) for label in labels])
        return cls(name, levels, codes, trend is not False)

    def contrasts(self) -> dict[str, np.ndarray]:
        """Weights of the levels: each against the reference, or the slope of a trend."""
        count = len(self.levels)
        if self.trend:
            steps = np.arange(count) - (count - 1) / 2
            return {f"per step from {self.levels[0]} to {self.levels[-1]}": steps / (steps @ steps)}
        each, reference = np.eye(count), self.levels[0]
        return {f"{self.levels[i]} − {reference}": each[i] - each[0] for i in range(1, count)}

    def columns(self) -> np.ndarray:
        """Of a linear model. Each sums to 0 over the levels."""
        return np.array(list(self.contrasts().values())).T[self.codes]


def _by_number(levels: list[Any]) -> list[Any]:
    """Levels such as 0, 3, 10 or "0.5 mg", "2 mg" in rising order. Any others give none.

    They may differ in nothing but the number, so that "500 µg" never comes after "2 mg".
    """
    found = [_NUMBER.findall(str(level)) for level in levels]
    rests = {_NUMBER.sub("", str(level)) for level in levels}
    if any(len(numbers) != 1 for numbers in found) or len(rests) > 1:
        return []
    return [levels[i] for i in np.argsort([float(number) for (number,) in found], kind="stable")]


def factor_labels(groups: Any, count: int) -> dict[str, list[Any]]:
    """From a label for each of `count` sequences, or a DataFrame with a column for each factor."""
    if not isinstance(groups, pd.DataFrame):
        return {str(getattr(groups, "name", None) or "group"): labels_of("groups", groups, count)}
    if not 1 <= len(set(map(str, groups))) == groups.shape[1] <= 2:
        raise InputError(
            f"groups can have one or two different columns, not {some(groups.columns) or 'none'}: "
            "give any others as covariates"
        )
    return {str(name): labels_of(f"groups[{name!r}]", groups[name], count) for name in groups}


def group_name(levels: tuple[Any, ...]) -> Any:
    """Of a level of one factor, or of a level of each of two."""
    return levels[0] if len(levels) == 1 else ", ".join(map(str, levels))


def _factors(groups: Any, count: int, reference: Any, trend: Any) -> list[Factor]:
    labels, references = factor_labels(groups, count), [reference]
    if len(labels) > 1:
        references = as_list(reference) or [None, None]
        if len(references) == 1:  # of whichever factor has that level
            only, (first, second) = references[0], labels.values()
            references = [None, only] if only in second and only not in first else [only, None]
        if len(references) != 2:
            raise InputError(f"reference needs a level of each of {some(labels)}, or of one")
    return [
        Factor.of(name, own, first, slope)
        for (name, own), first, slope in zip(
            labels.items(), references, [trend, False], strict=False
        )
    ]


def _covariate_columns(covariates: Any, count: int) -> np.ndarray:
    """A standardised column for each number, and a 0/1 column for each category."""
    columns = [np.zeros((count, 0))]
    if isinstance(covariates, str | list) and any(isinstance(name, str) for name in covariates):
        raise InputError("covariates must be a DataFrame, such as table[['Sex', 'Batch']]")
    for name, values in pd.DataFrame(covariates).infer_objects().items():
        labels = labels_of(f"the covariate {name!r}", values, count)
        if not pd.api.types.is_numeric_dtype(values):
            codes = numbered(labels)
            columns.append(codes[:, None] == np.arange(1, codes.max() + 1))
        elif not np.isfinite(numbers := np.array(labels, dtype=float)).all():
            raise InputError(f"the covariate {name!r} holds a number that is not finite")
        elif np.ptp(numbers):
            columns.append(((numbers - numbers.mean()) / numbers.std())[:, None])
    return np.hstack(columns)


@dataclass(frozen=True)
class Layout:
    """A row is one subject in one group. With two factors, a group is a level of each.

    The rows come subject by subject. If a factor varies `within` subjects, each subject has a row
    for each of its levels, in order.
    """

    row_of: np.ndarray  # of each sequence, or -1 for one that is not compared
    factors: list[Factor]
    within: Factor | None
    covariates: np.ndarray  # rows × columns
    notes: list[str]

    @classmethod
    def of(
        cls,
        subjects: Any,
        groups: Any,
        *,
        used: Any = True,
        paired: bool = False,
        reference: Any = None,
        covariates: Any = None,
        trend: Any = False,
    ) -> "Layout":
        """`subjects`, `groups` and `covariates` have an entry for each sequence. So may `used`,
        which says whether it counts.
        """
        names = np.fromiter(subjects, dtype=object)
        subject, factors = (
            numbered(names),
            _factors(groups, len(names), reference, False if trend is None else trend),
        )
        nuisance = _covariate_columns(covariates, len(names))
        varying = _varying(factors, subject, names, check_flag("paired", paired))
        if lonely := next((factor for factor in factors if len(factor.levels) < 2), None):
            raise NoTestError(
                f"a test needs two groups, but all subjects are in {lonely.levels[0]!r}"
            )
        level, block = (0, 1) if varying is None else (varying.codes, len(varying.levels))
        key, used = subject * block + level, np.broadcast_to(used, len(names))
        recorded = np.bincount(np.unique(key[used]) // block, minlength=len(names))
        complete = used & (recorded[subject] == block)
        _, first, row = np.unique(key[complete], return_index=True, return_inverse=True)
        row_of = np.full(len(names), -1)
        row_of[complete] = row
        by_row = [replace(factor, codes=factor.codes[complete][first]) for factor in factors]
        within = next(
            (new for old, new in zip(factors, by_row, strict=True) if old is varying), None
        )
        layout = cls(row_of, by_row, within, nuisance, [])
        if (used & ~complete).any():
            unpaired = some(dict.fromkeys(names[used & ~complete]))
            layout.notes.append(
                f"Not tested, as they were not recorded in every group: {unpaired}."
            )
        layout._check_sizes()
        return replace(layout, covariates=layout.means(nuisance))

    def __len__(self) -> int:
        return len(self.factors[0].codes)

    @property
    def block(self) -> int:
        """The rows of each subject."""
        return 1 if self.within is None else len(self.within.levels)

    @property
    def between(self) -> list[Factor]:
        return [factor for factor in self.factors if factor is not self.within]

    @property
    def groups(self) -> list[Any]:
        return list(map(group_name, product(*(factor.levels for factor in self.factors))))

    def crossed(self, factors: list[Factor]) -> np.ndarray:
        """Each row's number among the combinations of these factors' levels."""
        number = np.zeros(len(self), dtype=int)
        for factor in factors:
            number = number * len(factor.levels) + factor.codes
        return number

    def means(self, values: np.ndarray) -> np.ndarray:
        """Of each row, from a row of `values` for each sequence."""
        return pd.DataFrame(values).groupby(self.row_of).mean().loc[0:].to_numpy(dtype=float)

    def matched(self, durations: np.ndarray) -> np.ndarray:
        """How much of each row to use, so that no group's recordings are longer than another's.

        Rates from short recordings vary more, and behaviour drifts in long ones. So labels may only
        be permuted between groups of like lengths. Each row is cut to its subject's shortest, and
        then to the shortest of the groups' lengths at that subject's own quantile.
        """
        group = self.crossed(self.between)[:: self.block]
        by_group = pd.Series(durations.reshape(-1, self.block).min(axis=1)).groupby(group)
        quantile = (by_group.rank(method="first") - 0.5) / by_group.transform("size")
        at_quantile = [np.quantile(own, quantile, method="hazen") for _, own in by_group]
        matched = np.repeat(np.min(at_quantile, axis=0), self.block)
        kept = pd.Series(matched / durations).groupby(self.crossed(self.factors)).mean()
        return durations if kept.min() >= _ALIKE else matched

    def _smallest_p(self, factor: Factor) -> float:
        within = factor is self.within
        subjects = np.bincount(factor.codes[:: 1 if within else self.block])
        return smallest_p(subjects.tolist(), within=within, trend=factor.trend)

    def _check_sizes(self) -> None:
        sizes = np.bincount(self.crossed(self.factors), minlength=len(self.groups))
        hopeless = [f.name for f in self.factors if sizes.min() < 2 or self._smallest_p(f) >= LEVEL]
        if len(hopeless) == len(self.factors):
            needed = "six subjects in two paired groups" if self.within else "two groups of four"
            counts = some(f"{name}: {size}" for name, size in zip(self.groups, sizes, strict=True))
            raise NoTestError(
                f"the groups are too small for a test ({counts}): each needs two subjects or "
                f"more, and p < {LEVEL} takes as many as {needed}"
            )
        for name in hopeless:
            self.notes.append(f"There are too few subjects for {name} ever to reach p < {LEVEL}.")


def _varying(
    factors: list[Factor], subject: np.ndarray, names: np.ndarray, paired: bool
) -> Factor | None:
    """The factor that varies within subjects, which only a paired design has."""
    several = [pd.Series(f.codes).groupby(subject).transform("nunique") > 1 for f in factors]
    varying = [factor for factor, own in zip(factors, several, strict=True) if own.any()]
    if varying and not paired:
        who = some(dict.fromkeys(names[np.any(several, axis=0)]))
        raise InputError(
            f"some subjects are in several groups ({who}): if they were recorded in each, "
            "set paired to true; if not, give them distinct names"
        )
    if len(varying) > 1:
        raise InputError(
            f"both {varying[0].name} and {varying[1].name} vary within subjects, but only one may: "
            "if subjects of different groups share a name, give them distinct names"
        )
    if paired and not varying and any(len(factor.levels) > 1 for factor in factors):
        raise InputError("a paired test needs subjects that were recorded in every group: none is")
    return varying[0] if varying else None
