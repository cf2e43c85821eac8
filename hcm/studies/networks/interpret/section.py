"""Do the networks chunk? The answer, and each method beside its controls."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from hcm.report.blocks import Answer, Block, Figure, Heading, Table, Text
from hcm.report.groups import rows
from hcm.report.models import readable
from hcm.report.wording import plus_minus
from hcm.results.cell import Cell
from hcm.studies.networks.interpret.figures import pca_figure, scores_figure
from hcm.studies.networks.interpret.verdicts import (
    MEASURES,
    NOTES,
    QUESTIONS,
    LayerScores,
    best,
    by_layer,
)

if TYPE_CHECKING:
    from hcm.studies.networks.interpret.run import Result

TITLE = "Do the networks chunk?"
COLUMNS = [
    *("model", "method", "layer", "score", "control", "control_name", "measure", "variant"),
    *("depth", "length", "graph", "is_output", "circuit_parts", "all_parts", "ceiling"),
]
Found = dict[tuple[str, str], dict[str, list[LayerScores]]]  # by measure, then by model

# The three signs of chunking: the measure, and what to say if it is there and if it is not.
_SIGNS = (
    (
        ("behaviour", "distant"),
        "It notices when an earlier symbol of a chunk is wrong, and expects the rest less",
        "It does not clearly notice that a chunk was broken earlier on",
    ),
    (
        ("probe", "chunk"),
        "The current chunk can be read from its states",
        "The current chunk cannot clearly be read from its states better than in the controls",
    ),
    (
        ("das", "later"),
        "It carries the chunk forward as a variable: swapped once, it decides later symbols",
        "It was not shown to carry the chunk forward as a variable that decides later symbols",
    ),
)
_ENOUGH = 0.5  # the share of the way from its best control to its ceiling that a sign must go


def build(cells: list[Cell[Result]]) -> Iterator[Block]:
    frame = _labelled(cells, "rows")
    found: Found = {}
    for key in MEASURES:
        if len(frame) and len(own := frame[(frame.method == key[0]) & (frame.measure == key[1])]):
            found[key] = {v: by_layer(each) for v, each in own.groupby("variant", sort=False)}
    bits = _labelled(cells, "bits").groupby("variant", sort=False)
    for label, own in bits:
        yield Answer(f"{_answer(found, label, len(own))} {_fit(own)}")
    if found:
        yield from _evidence(found, frame, bits.size())
        yield from _pictures(cells)
    if len(skipped := _labelled(cells, "skipped")):
        skipped = skipped.drop_duplicates(["variant", "depth", "graph", "method"])
        table = skipped[["variant", "depth", "graph", "method", "reason"]]
        caption = "Not measured, and so left out of the means."
        yield Table("skipped", table.rename(columns={"variant": "model"}), caption)


def _labelled(cells: list[Cell[Result]], key: str) -> pd.DataFrame:
    """Networks trained on different lengths saw the same hierarchies, so they are kept apart."""
    frame = rows(cells, key)
    if len(frame) and len({cell.axes["length"] for cell in cells}) > 1:
        frame["variant"] += [f" ({length:,} symbols)" for length in frame["length"]]
    return frame


def _answer(found: Found, label: str, hierarchies: int) -> str:
    signs, sentences = [], []
    for key, present, absent in _SIGNS:
        if (each := best(found.get(key, {}).get(label, []))) is None:
            continue
        score, control = each.scores.mean(), each.controls[each.hardest].mean()
        ceiling = 1.0 if key[0] == "das" else each.ceiling
        is_large = np.isnan(ceiling) or score - control >= _ENOUGH * (ceiling - control)
        # Among several hierarchies, a sign that only one of them could show proves nothing.
        signs.append(not each.unbeaten and is_large and len(each.scores) >= min(hierarchies, 2))
        own = f"{plus_minus(100 * each.scores, 0)}%{_fewer(each, hierarchies)}"
        beside = f"{each.hardest}: {control:.0%}"
        if not np.isnan(each.ceiling):
            beside += f"; ceiling: {each.ceiling:.0%}"
        sentences.append(f"{present if signs[-1] else absent} ({own}; {beside}).")
    if len(signs) < len(_SIGNS):
        verdict = "no answer, as behaviour, probe and das were not all measured in full"
    else:
        verdict = "yes" if all(signs) else "in part" if any(signs) else "no sign of it"
    basis = f"{hierarchies} hierarchies" if hierarchies > 1 else "one hierarchy, so no intervals"
    return " ".join([f"{readable(label)} ({basis}): {verdict}.", *sentences])


def _fit(own: pd.DataFrame) -> str:
    excess, gap = own["bits"] - own["oracle_bits"], own["unigram_bits"] - own["oracle_bits"]
    return (
        f"It needs {plus_minus(excess)} bits a symbol more than the true model; "
        f"symbol frequencies alone need {gap.mean():.2f} more."
    )


def _evidence(found: Found, frame: pd.DataFrame, hierarchies: pd.Series) -> Iterator[Block]:
    picked = {
        key: {label: each for label, layers in models.items() if (each := best(layers))}
        for key, models in found.items()
    }
    failures = [
        f"{key[0]} ({key[1]}) on {' and '.join(labels)}"
        for key, models in picked.items()
        if (labels := [readable(label) for label, each in models.items() if each.unbeaten])
    ]
    yield Text(
        f"These do not beat all of their controls: {'; '.join(failures)}."
        if failures
        else "Every method that was measured beats all of its controls."
    )
    yield Text(
        "Whatever a method fits or picks is scored on other held-out sequences. ± gives 95% "
        "intervals over hierarchies. A method beats a control if the interval of their paired "
        "difference lies above zero, after widening it for the number of layers tried; with one "
        "hierarchy, if it is higher. “Yes” needs all three signs above. The probe and the swap "
        f"must also go {_ENOUGH:.0%} of the way from their best control to their ceiling."
    )
    caption = (
        "Means and 95% intervals over hierarchies. A number after a model is its layer. Score and "
        "control are paired, so a lead can be clear where their intervals overlap. The text below "
        "explains each panel, under its title in brackets. In the top layer, the lens and patching "
        "at the last step measure the network's own output, and so do not count."
    )
    yield Figure("interpret", scores_figure(found), caption)
    for question, methods in QUESTIONS.items():
        keys = [key for key in picked if key[0] in methods and picked[key]]
        if keys:
            yield Heading(question)
        for key in keys:
            sentences = (_sentence(v, each, hierarchies[v]) for v, each in picked[key].items())
            sizes = _circuit_sizes(frame) if key[0] == "circuit" else []
            yield Text(" ".join([f"{MEASURES[key][1]} [{': '.join(key)}].", *sentences, *sizes]))
        measured = {method for method, _ in keys}
        yield from (Text(NOTES[m]) for m in methods if m in NOTES and m in measured)
    yield Heading("Every control")
    table = pd.DataFrame(
        {
            "method": ": ".join(key),
            "model": label,
            "best layer": each.layer,
            "hierarchies": len(each.scores),
            "score": plus_minus(each.scores, 2),
            "control": control,
            "its score": plus_minus(each.controls[control], 2),
            "lead": round(each.lead(control)[0], 3),
            "margin of error": round(each.lead(control)[1], 3),
            "beaten": "no" if control in each.unbeaten else "yes",
        }
        for key, models in picked.items()
        for label, each in models.items()
        for control in each.controls
    )
    yield Table("controls", table, csv="interpret_summary.csv", shown=len(table))


def _sentence(label: str, each: LayerScores, hierarchies: int) -> str:
    def listed(controls: list[str]) -> str:
        return " and ".join(f"{name} ({each.controls[name].mean():.2f})" for name in controls)

    beaten = [name for name in each.controls if name not in each.unbeaten]
    level = [name for name in each.unbeaten if name not in each.ahead]
    kinds = (("above", beaten), ("not clearly above", level), ("below", each.ahead))
    verdicts = ", ".join(f"{words} {listed(names)}" for words, names in kinds if names)
    where = f" at {each.layer}" if each.layer else ""
    score = f"{plus_minus(each.scores, 2)}{_fewer(each, hierarchies)}"
    return f"{readable(label)}{where}: {score}, {verdicts}."


def _fewer(each: LayerScores, hierarchies: int) -> str:
    return f" on {len(each.scores)} of the hierarchies" if len(each.scores) < hierarchies else ""


def _circuit_sizes(frame: pd.DataFrame) -> list[str]:
    return [
        f"The circuit of {readable(label)} has {plus_minus(own['circuit_parts'], 1)} of "
        f"{own['all_parts'].max():.0f} parts."
        for label, own in frame[frame["method"] == "circuit"].groupby("variant", sort=False)
    ] + ["Parts are heads in a Transformer, and otherwise units."]


def _pictures(cells: list[Cell[Result]]) -> Iterator[Block]:
    pictured = [cell for cell in cells if cell.result["pictures"]]
    if pictured:
        first = pictured[0]
        pictures = {
            rows([cell], "bits")["variant"][0]: cell.result["pictures"]
            for cell in pictured
            if cell.axes == first.axes
        }
        yield Heading("The states in two dimensions")
        yield Figure(
            "interpret_pca",
            pca_figure(pictures, first.result["true_chunks"]),
            f"The first two principal components of held-out states, coloured by the true chunk: "
            f"hierarchy {first.axes['graph']} of depth {first.axes['depth']}.",
        )
