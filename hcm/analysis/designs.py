"""Tests and effects of any measures in a `Layout`: of each factor, and of their interaction."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from hcm.analysis.layout import Factor, Layout, NoTestError
from hcm.analysis.timeline import labels_of, some
from hcm.core.errors import InputError, check_int
from hcm.stats.contrasts import contrast
from hcm.stats.permutation import LEVEL, Term, basis, permutation_tests


class Measures(NamedTuple):
    """A family of measures, which shares one false discovery rate."""

    names: pd.DataFrame  # a row for each measure, with which its rows in the tables begin
    values: np.ndarray  # the rows of a layout × the measures, in the unit of the effects
    tested: np.ndarray  # the same, on a scale on which their variances are alike


@dataclass
class Findings:
    """Of families of `Measures`. A term is a factor, or the interaction of two.

    Attributes:
        p: Of the one test over all measures and, by Bonferroni's rule, all terms.
        terms: `term, p`, and the p of each family under its name.
        tables: For each family, a row per measure and term, the strongest first. Its `contrast`
            is the term's largest.
        contrasts: For each family, a row per measure and contrast.
    """

    p: float
    terms: pd.DataFrame
    tables: dict[str, pd.DataFrame]
    contrasts: dict[str, pd.DataFrame]


@dataclass
class Effects:
    """What `compare_measures` found. `p`, `terms` and `table` are as in `Findings`."""

    p: float
    terms: pd.DataFrame
    table: pd.DataFrame
    groups: list[Any]
    notes: list[str]


def compare_measures(
    measures: pd.DataFrame, groups: Any, *, subjects: Any = None, seed: int = 0, **design: Any
) -> Effects:
    """Test whether groups differ in any column of `measures`. `design` is as for `Layout.of`.

    Without `subjects`, each row is one. The rows of one subject in one group are averaged.
    """
    count = len(measures)
    subjects = range(count) if subjects is None else labels_of("subjects", subjects, count)
    layout = Layout.of(subjects, groups, **design)
    if len(missing := measures.columns[~np.isfinite(measures.to_numpy(dtype=float)).all(axis=0)]):
        raise InputError(f"some subjects have no finite value of {some(missing)}")
    values = layout.means(measures.to_numpy(dtype=float))
    family = Measures(pd.DataFrame({"measure": measures.columns}), values, values)
    found = analyse({"measures": family}, layout, check_int("seed", seed, 0))
    terms = found.terms[["term", "p"]]
    return Effects(found.p, terms, found.tables["measures"], layout.groups, layout.notes)


def analyse(families: Mapping[str, Measures], layout: Layout, seed: int) -> Findings:
    terms: list[dict[str, Any]] = []
    group = layout.crossed(layout.factors)
    tables, contrasts = ({name: list[pd.DataFrame]() for name in families} for _ in range(2))
    for term_name, (factors, term) in terms_of(layout).items():
        p, tests = permutation_tests([family.tested for family in families.values()], term, seed)
        terms.append({"term": term_name, "p": p})
        for (name, family), test in zip(families.items(), tests, strict=True):
            terms[-1][name] = test.family
            every = pd.concat(_effects(family.values, layout, factors))
            largest = every.iloc[np.argsort(-every["effect"].abs().to_numpy(), kind="stable")]
            largest = largest[~largest.index.duplicated()].sort_index()
            names = family.names.assign(term=term_name)
            table = names.join(largest[["effect", "low", "high"]]).assign(
                p=test.p, q=test.q, explained=test.explained, contrast=largest["contrast"]
            )
            for number, label in enumerate(layout.groups):
                table[f"mean {label}"] = family.values[group == number].mean(axis=0)
            tables[name].append(table)
            contrasts[name].append(names.join(every))
    return Findings(
        min(1.0, len(terms) * min(term["p"] for term in terms)),
        pd.DataFrame(terms),
        {
            name: pd.concat(own).sort_values(
                ["q", "explained"], ascending=[True, False], ignore_index=True
            )
            for name, own in tables.items()
        },
        {name: pd.concat(own, ignore_index=True) for name, own in contrasts.items()},
    )


def terms_of(layout: Layout) -> dict[str, tuple[list[Factor], Term]]:
    """Each term is tested given the others and the covariates, as type III sums of squares are."""
    sets = [[factor] for factor in layout.factors]
    if len(sets) > 1:
        sets.append(layout.factors)
    # Where a trend is not what is tested, its groups may differ in any way.
    columns = [_columns([replace(f, trend=False) for f in factors]) for factors in sets]
    terms = {}
    for i, factors in enumerate(sets):
        name = " × ".join(factor.name for factor in factors)
        others = [np.ones((len(layout), 1)), layout.covariates, *columns[:i], *columns[i + 1 :]]
        kind: Literal["between", "within", "mixed"] = "between"
        if any(factor is layout.within for factor in factors):
            kind = "within" if len(factors) == 1 else "mixed"
        if layout.within is not None and kind == "mixed":  # a covariate may shape the change too
            steady = np.repeat(_by_subject(layout.covariates, layout).mean(axis=1), layout.block, 0)
            others.append(_products(layout.within.columns(), steady))
        term = Term(_columns(factors), np.hstack(others), layout.block, kind)
        _check_estimable(name, term)
        terms[name] = factors, term
    return terms


def _columns(factors: list[Factor]) -> np.ndarray:
    return reduce(_products, (factor.columns() for factor in factors))


def _products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Each column of one times each column of the other."""
    return (left[:, :, None] * right[:, None, :]).reshape(len(left), -1)


def _by_subject(values: np.ndarray, layout: Layout) -> np.ndarray:
    """Subjects × their rows × columns."""
    return values.reshape(len(layout) // layout.block, layout.block, values.shape[1])


def _check_estimable(name: str, term: Term) -> None:
    nuisance, tested = term.bases()
    if tested.shape[1] < basis(term.compared(term.tested)).shape[1]:
        raise NoTestError(
            f"{name} cannot be told from the covariates, as they say which group a subject is in"
        )
    subjects = len(term.tested) // term.block
    room = subjects if term.kind == "between" else subjects * (term.block - 1)
    if room - nuisance.shape[1] - tested.shape[1] < 2:
        raise NoTestError(f"{subjects} subjects are too few to test {name} with these covariates")


def _effects(values: np.ndarray, layout: Layout, factors: list[Factor]) -> Iterator[pd.DataFrame]:
    """`contrast, effect, low, high` of each measure, for each contrast of a term.

    A factor outside the term is averaged over. The 95% intervals of one measure hold together.
    """
    contrasts = list(product(*(factor.contrasts().items() for factor in factors)))
    covariates = _by_subject(layout.covariates, layout)
    steady = covariates.mean(axis=1) - layout.covariates.mean(axis=0)
    group = layout.crossed(layout.between)[:: layout.block]
    for parts in contrasts:
        weights = {f.name: np.full(len(f.levels), 1 / len(f.levels)) for f in layout.factors}
        weights |= {f.name: own for f, (_, own) in zip(factors, parts, strict=True)}
        over_rows = np.ones(1) if layout.within is None else weights[layout.within.name]
        over_groups = np.prod(list(product(*(weights[f.name] for f in layout.between))), axis=1)
        nuisance = steady
        if any(factor is layout.within for factor in factors):  # a change within each subject
            changes = over_rows @ covariates
            nuisance = changes if len(factors) == 1 else np.hstack([changes, steady])
        own = over_rows @ _by_subject(values, layout)
        effect, low, high = contrast(own, group, over_groups, nuisance, LEVEL / len(contrasts))
        name = parts[0][0] if len(parts) == 1 else " × ".join(f"({text})" for text, _ in parts)
        yield pd.DataFrame({"contrast": name, "effect": effect, "low": low, "high": high})
