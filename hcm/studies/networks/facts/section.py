"""The story of the facts: which are known, where they are recalled, and how edits hold."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from hcm.report.blocks import Block, Figure, Heading, Table, Text
from hcm.report.curves import shared_legend
from hcm.report.style import panels
from hcm.results.cell import Cell
from hcm.stats.intervals import interval
from hcm.studies.networks.facts.result import Result
from hcm.studies.networks.language_models.story import (
    BLUE,
    GREY,
    ORANGE,
    bars,
    for_each_model,
    heat_map,
    scores,
)

TITLE = "Facts in a language model"
_KINDS = {"resid": "Residual stream", "mlp": "MLPs of 3 layers", "heads": "Heads of 3 layers"}
_MEASURES = {
    "rewritten": "Gives the new answer",
    "paraphrases": "Prefers it in paraphrases",
    "unrelated": "Still knows other facts",
}


def build(cells: list[Cell[Result]]) -> Iterator[Block]:
    yield Text(
        "Where does a model recall that “The capital of France is the city of” goes on with "
        "“ Paris”, and can that one fact be changed? The methods are those of Meng, Bau, Andonian "
        "and Belinkov (2022). The facts and their paraphrases are model-written."
    )
    yield from for_each_model(cells, _tell)


def _tell(results: dict[str, Result]) -> Iterator[Block]:
    chapters = {"behaviour": _known, "tracing": _tracing, "editing": _editing}
    for stage, chapter in (chapters | {"influence": _influence}).items():
        if stage in results:
            yield from chapter(results[stage])


def _known(result: Result) -> Iterator[Block]:
    guessed = scores(result, "behaviour")["another subject"].iloc[0]
    yield Text(
        f"The right answer is the model's likeliest token for {result['known']} of "
        f"{result['candidates']} facts; with another subject, that answer comes for {guessed:.0%}. "
        "Only facts that it knows are used below."
    )


def _tracing(result: Result) -> Iterator[Block]:
    yield Heading("Where is a fact recalled?")
    found = scores(result, "tracing")
    mlp, heads = (
        next(name for name in found.index if name.startswith(k)) for k in ("mlp", "heads")
    )
    yield Text(
        "Noise on the subject's embeddings takes the answer's probability from "
        f"{np.exp(result['clean']):.2g} to {np.exp(result['corrupted']):.2g} (geometric means). We "
        f"then put one clean state back. At the subject's last token, the MLPs around {mlp} "
        f"restore most: {found['score'][mlp]:.0%} of the lost log probability, against "
        f"{found['other layers'][mlp]:.0%} for the other layers, and "
        f"{found['last token'][mlp]:.0%} for the same MLPs at the last token. At the last token, "
        f"the heads around layer {heads.split()[1]} restore {found['score'][heads]:.0%}, against "
        f"{found['other layers'][heads]:.0%} for the other layers."
    )
    figure, row = panels(len(_KINDS), size=(3.1, 3.5), sharey=True)
    for axes, (kind, title) in zip(row, _KINDS.items(), strict=True):
        shares = result["maps"][kind]
        image = heat_map(axes, np.transpose(list(shares.values())), list(shares), 1, slanted=True)
        axes.set_title(title)
    row[0].set_ylabel("Layer")
    figure.colorbar(image, ax=row, label="Share of the log probability restored")
    caption = "A subject of one token is both its own first and last. The next token follows it."
    yield Figure("facts_tracing", figure, caption)


def _editing(result: Result) -> Iterator[Block]:
    yield Heading("Can it be rewritten?")
    found, edits = scores(result, "editing", by="measure"), result["edits"]
    own, before, at_random = (found[name] for name in ("score", "no edit", "random edit"))
    yield Text(
        f"Each of {len(edits)} facts is given another fact's answer, in a copy of the model, by a "
        f"rank-one change of mlp {result['layer']}. The new answer is then the likeliest token for "
        f"{own['rewritten']:.0%} of them, against {at_random['rewritten']:.0%} after a random edit "
        "of the same size. In paraphrases, which the edit never saw, it is likelier than the old "
        f"answer for {own['paraphrases']:.0%}, against {before['paraphrases']:.0%} before the edit "
        f"and {at_random['paraphrases']:.0%} after a random one. Of other facts, some of the same "
        f"relation, {own['unrelated']:.0%} are still answered rightly."
    )
    figure, (axes,) = panels(1, size=(6.0, 2.3))
    series = {"edit": own, "random edit": at_random, "no edit": before}
    ordered = {name: values[list(_MEASURES)] for name, values in series.items()}
    bars(axes, ordered, list(_MEASURES.values()), [BLUE, ORANGE, GREY])
    each_edit = {m: [edit["scores"][m]["edit"] for edit in edits] for m in _MEASURES}
    for bar, values in zip(axes.patches, each_edit.values(), strict=False):
        _, low, high = np.clip(interval(values), 0, 1)
        axes.hlines(bar.get_center()[1], low, high, color="black", linewidth=1)
    axes.set(xlabel="Share", xlim=(0, 1.02))
    shared_legend(figure)
    yield Figure("facts_editing", figure, "Lines are 95% intervals over the edits.")
    texts = pd.DataFrame(edits)[["prompt", "answer", "new_answer"]]
    table = texts.assign(**each_edit)
    yield Table("edits", table, "Each edit:", "facts_edits.csv", shown=10)


def _influence(result: Result) -> Iterator[Block]:
    yield Heading("Which statement would teach it?")
    ((layer, found),) = scores(result, "influence").iterrows()
    yield Text(
        f"Each fact is also written out in other words. By influence on the weights of {layer} "
        "alone, the statement whose training would most strengthen a fact is one about its own "
        f"subject for {found['score']:.0%} of the facts, against {found['random windows']:.0%} by "
        "chance. The model was not trained on these statements."
    )
