"""The report on reading a language model with HCM."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from hcm.report.blocks import Block, Figure, Heading, Table, Text
from hcm.report.curves import shared_legend
from hcm.report.style import BLUE, DARK_GREY, GREEN, GREY, LIGHT_GREY, ORANGE, panels
from hcm.report.wording import listed, plus_minus
from hcm.results.cell import Cell
from hcm.stats.intervals import interval
from hcm.studies.networks.language_models.reporting import bars, for_each_model, named_rows, scores
from hcm.studies.networks.lm_chunks.run import Result

TITLE = "Chunks of a language model's states"
table = named_rows
_COLOURS = {"states": BLUE, "tokens alone": ORANGE, "untrained model": GREEN}
_COLOURS |= {"shuffled states": LIGHT_GREY, "chunks in random order": DARK_GREY}
_IN_A_SENTENCE = {"tokens alone": "the tokens alone", "untrained model": "the untrained model"}
_MEASURES = {
    "chunks that recur": "Chunks that recur",
    "new text covered": "New text covered",
    "words": "Words matched (F)",
    "phrases": "Phrases matched (F)",
}


def build(cells: list[Cell[Result]]) -> Iterator[Block]:
    yield Text(
        "The paper proposes to read a network by learning chunks of its hidden activity. Here "
        "k-means turns one layer's state at each token into a symbol, and the compressive learner "
        "learns chunks of those symbols. The same learner also reads the tokens alone, the states "
        "of an untrained model, and the states in shuffled order."
    )
    yield from for_each_model(cells, _of_one_model)


def _named(control: str) -> str:
    return _IN_A_SENTENCE.get(control, control)


def _of_one_model(results: dict[str, Result]) -> Iterator[Block]:
    yield from _chunks(results["chunks"])
    yield from _grafts(results["chunks"]["gains"])


def _chunks(result: Result) -> Iterator[Block]:
    found = scores(result, "state_chunks", by="measure").rename(columns={"score": "states"})
    own, learned = found["states"], result["learned"]

    def against(measure: str, form: str) -> str:
        controls = found.loc[measure].drop("states").dropna()
        return listed(f"{value:{form}} for {_named(name)}" for name, value in controls.items())

    def verdict(measure: str) -> str:
        ahead = found.columns[found.loc[measure] >= own[measure]].drop("states")
        return (
            f"The states do no better than {listed(map(_named, ahead))}."
            if len(ahead)
            else "The states beat every control."
        )

    yield Heading("Do they recur in new text?")
    yield Text(
        f"From {result['layer']} on {result['tokens']:,} tokens, it learns {learned['states']:,} "
        f"chunks of two or more states, against {learned['tokens alone']:,} of tokens, "
        f"{learned['untrained model']:,} in the untrained model and {learned['shuffled states']:,} "
        f"when shuffled. Of these, {own['chunks that recur']:.0%} recur in the next "
        f"{result['tokens']:,} tokens, against {against('chunks that recur', '.0%')}. They cover "
        f"{own['new text covered']:.0%} of that text, against "
        f"{against('new text covered', '.0%')}. Runs recur less in a larger alphabet, so this "
        "favours the states wherever the text has more kinds of tokens than there are clusters."
    )
    frame = pd.DataFrame(
        {
            "clusters": " ".join(map(str, chunk["clusters"])),
            "times": chunk["count"],
            "commonest texts": ", ".join(f"“{text}” ({count})" for text, count in chunk["texts"]),
        }
        for chunk in result["chunks"]
    )
    yield Table("chunks", frame, "The commonest pairs and longer chunks in the new text.")
    yield Heading("Do they match words and phrases?")
    yield Text(
        "A chunk matches if it begins and ends with a unit of two or more tokens. For words, the "
        f"F-score is {own['words']:.2f}, against {against('words', '.2f')}. {verdict('words')} "
        "Phrases come from a simple rule, and not from a parser: function words, and the content "
        f"words after them. The F-score for those is {own['phrases']:.2f}, against "
        f"{against('phrases', '.2f')}. {verdict('phrases')}"
    )
    yield Text(f"The first new window is parsed as: {'|'.join(result['parse'])}")
    figure, (axes,) = panels(1, size=(6.5, 3.4))
    series = {name: found[name][list(_MEASURES)] for name in _COLOURS}
    bars(axes, series, list(_MEASURES.values()), list(_COLOURS.values()))
    axes.set(xlabel="Share, or F-score", xlim=(0, 1))
    shared_legend(figure)
    yield Figure("lm_chunks_measures", figure, "On the held-out text.")


def _grafts(gains: dict[str, list[float]]) -> Iterator[Block]:
    yield Heading("Do they steer the output?")
    if not gains["states"]:
        yield Text("No chunk of states recurs, so there is none to graft.")
        return
    gains = {name: values for name, values in gains.items() if values}
    own, others = gains["states"], [name for name in _COLOURS if name in gains][1:]
    controls = listed(
        f"{plus_minus(gains[name], 1)} for chunks of {_named(name)}" for name in others
    )
    beyond = plus_minus(np.subtract(own, gains["last state alone"]), 2)
    yield Text(
        f"We graft each of the {len(own)} commonest chunks, without its last state, onto the end "
        "of unrelated text. A token that ended the chunk in the new text then gains "
        f"{plus_minus(own, 1)} bits, against {plus_minus(gains['shuffled grafts'], 1)} with "
        f"another chunk's graft, and {controls}. The whole graft is worth {beyond} bits more than "
        "its last state alone; for a chunk of two states, these are the same."
    )
    figure, (axes,) = panels(1, size=(6.5, 2.3))
    for at, (name, values) in enumerate(gains.items()):
        mean, low, high = interval(values)
        jitter = np.linspace(-0.2, 0.2, len(values))
        axes.plot(values, at + jitter, ".", color=_COLOURS.get(name, GREY), alpha=0.6)
        axes.errorbar(mean, at, xerr=[[mean - low], [high - mean]], fmt="o", color="black")
    axes.axvline(0, color="black", linewidth=0.6)
    axes.set(yticks=range(len(gains)), yticklabels=gains, ylim=(len(gains) - 0.5, -0.5))
    axes.set_xlabel("Bits gained by the chunk's last token")
    yield Figure("lm_chunks_grafts", figure, "Chunks, and their mean in its 95% interval.")
