"""Who is compared with whom: from the settings to the arguments of the tests, and to words."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import product
from typing import Any

import pandas as pd

from hcm.analysis.layout import Factor, Layout, NoTestError
from hcm.core.errors import InputError
from hcm.report.wording import counted, listed
from hcm.results.cell import Cell
from hcm.stats.permutation import PERMUTATIONS
from hcm.studies.recordings.cohort.result import Design, Member, Result
from hcm.studies.recordings.cohort.roster import Entry


def resolve(asked: Design, entries: Sequence[Entry]) -> Design:
    """Fill in the references and the order of the groups, and refuse a faulty design."""
    if not asked["factors"]:
        return {**asked, "groups": [""]}
    columns = [list(own) for own in zip(*(entry.levels for entry in entries), strict=True)]
    references = _references(asked["references"], columns)
    factors = [
        Factor.of(name, labels, first, trend)
        for name, labels, first, trend in zip(
            asked["factors"], columns, references, [asked["trend"], False], strict=False
        )
    ]
    groups = [", ".join(levels) for levels in product(*(factor.levels for factor in factors))]
    design: Design = {**asked, "references": references, "groups": groups}
    with suppress(NoTestError):
        Layout.of(**arguments(design, [entry._asdict() for entry in entries]))
    return design


def _references(given: list[str], columns: list[list[str]]) -> list[str]:
    """For each factor: the level given, or else its lowest number, or else its first."""
    known = [label for labels in columns for label in dict.fromkeys(labels)]
    if unknown := [label for label in given if label not in known]:
        raise InputError(f"study.reference={unknown[0]} is none of the groups {listed(known)}")
    if len(given) > len(columns):
        raise InputError("study.reference takes one group for each column of study.group")
    if len(given) == len(columns):
        swapped = any(label not in own for label, own in zip(given, columns, strict=True))
        return given[::-1] if swapped else given
    references = []
    for labels in columns:
        references.append(labels[0])
        with suppress(InputError):  # they are no numbers
            references[-1] = Factor.of("", labels, None, trend=True).levels[0]
        if given and given[0] in labels:
            references[-1], given = given[0], []
    return references


def arguments(design: Design, rows: Sequence[Any]) -> dict[str, Any]:
    """Of `compare_groups` and `compare_measures`, from rows like a `Member`."""
    references, values = design["references"], [row.get("covariates", []) for row in rows]
    return {
        "subjects": [row["subject"] for row in rows],
        "groups": pd.DataFrame(
            [row.get("levels") or [row["group"]] for row in rows], columns=design["factors"]
        ),
        "paired": design["paired"],
        "reference": references if len(references) > 1 else references[0],
        "covariates": pd.DataFrame(values, columns=design["covariates"]) if any(values) else None,
        "trend": design["trend"],
    }


def design_of(cells: Sequence[Cell[Result]]) -> Design:
    """Also of the cells of protocol 1, which had one factor and nothing else."""
    result, settings = cells[0].result, cells[0].settings
    if "design" in result:
        return result["design"]
    groups = dict.fromkeys(
        [result["reference"], *(member["group"] for member in members_of(cells))]
    )
    return Design(
        factors=[] if settings["study.group"] is None else [str(settings["study.group"])],
        references=[result["reference"]],
        groups=list(groups),
        covariates=[],
        paired=settings["study.paired"],
        trend=False,
    )


def members_of(cells: Sequence[Cell[Result]]) -> list[Member]:
    """Each subject in each group, once."""
    every = (member for cell in cells for member in cell.result["members"])
    return list({(member["subject"], member["group"]): member for member in every}.values())


def who(cells: Sequence[Cell[Result]]) -> str:
    """The groups and their sizes, as a sentence."""
    design, members = design_of(cells), pd.DataFrame(members_of(cells))
    subjects, sizes = (
        counted(members["subject"].nunique(), "subject"),
        members["group"].value_counts(),
    )
    marks = "“{}”" if len(design["factors"]) > 1 else "{}"
    groups = listed(f"{marks.format(g)} ({sizes.get(g, 0)})" for g in design["groups"])
    text = f"{subjects}, in the groups {groups}." if design["factors"] else f"{subjects}."
    if left_out := cells[0].result.get("left_out"):
        verb = "was" if left_out == 1 else "were"
        text += f" {counted(left_out, 'recording')} without a row in the table {verb} left out."
    return text


def design_methods(cells: Sequence[Cell[Result]]) -> str:
    """How the groups were tested, whatever the measures."""
    design, values = design_of(cells), members_of(cells)[0].get("covariates", [])
    factors = design["factors"]
    what = factors[0] if len(factors) == 1 else f"{listed(factors)}, and their interaction,"
    where = "within" if design["paired"] and len(factors) == 1 else "between"
    if design["paired"] and len(factors) > 1:
        where = "within (for the repeated factor) or between"
    text = (
        f"The subject was the unit. {what[0].upper()}{what[1:]} {'were' if factors[1:] else 'was'} "
        f"tested by {PERMUTATIONS:,} permutations {where} subjects"
    )
    if design["trend"]:
        text += f", with {factors[0]} as a linear trend over equal steps"
    if design["covariates"]:
        kinds = ("categories" if isinstance(value, str) else "a slope" for value in values)
        named = (
            f"{name} (as {kind})" for name, kind in zip(design["covariates"], kinds, strict=True)
        )
        text += f", allowing for {listed(named)}"
    if design["trend"] and len(factors) == 1:
        return f"{text}. Effects are slopes per step, with 95% intervals."
    return (
        f"{text}. Effects are differences from {listed(design['references'])}, with 95% intervals."
    )
