"""The report on greater-than, with a part for each stage."""

from collections.abc import Iterator

import pandas as pd

from hcm.report.blocks import Block, Heading, Table, Text
from hcm.report.wording import listed, plus_minus
from hcm.results.cell import Cell
from hcm.studies.networks.greater_than import figures
from hcm.studies.networks.greater_than.run import Result
from hcm.studies.networks.language_models.reporting import for_each_model, named_rows, scores

TITLE = "Greater-than in a language model"
table = named_rows
_NAMED = 5  # components, in a sentence


def build(cells: list[Cell[Result]]) -> Iterator[Block]:
    yield Text(
        "After “The war lasted from the year 1732 to the year 17”, a model that can compare "
        "numbers goes on with 33 to 99. The metric is the probability of those endings minus that "
        "of 00 to 32. A corrupted prompt starts in 1701, after which nearly any ending is right. "
        "Hanna, Liu and Variengien (2023) traced this in GPT-2 to MLPs 8 to 11, fed by heads such "
        "as 9.1. The nouns of our prompts are model-written."
    )
    yield from for_each_model(cells, _of_one_model)


def _of_one_model(results: dict[str, Result]) -> Iterator[Block]:
    for stage, (heading, blocks) in _STAGES.items():
        if stage in results:
            yield Heading(heading)
            yield from blocks(results[stage])


def _behaviour(result: Result) -> Iterator[Block]:
    yield Text(
        f"On {len(result['years'])} prompts like “{''.join(result['tokens'])}”, the probability "
        f"difference is {plus_minus(result['clean'], 2)}, against "
        f"{plus_minus(result['corrupted'], 2)} when they are corrupted (95% intervals)."
    )
    yield figures.behaviour(result)


def _attribution(result: Result) -> Iterator[Block]:
    shares = scores(result, "attribution", by="measure")
    yield Text(
        f"The start year's last two digits get {shares['score']['occlusion']:.0%} of the credit "
        "when tokens are replaced one at a time (occlusion), and "
        f"{shares['score']['gradient']:.0%} by integrated gradients. An even share would be "
        f"{shares['random positions'].iloc[0]:.0%}. These methods also credit what makes the "
        "answer a year at all."
    )
    yield figures.attribution(result)


def _components(result: Result) -> Iterator[Block]:
    total = scores(result, "patching")
    direct, indirect = (scores(result, "path_patching", measure=m) for m in ("direct", "indirect"))

    def largest(frame: pd.DataFrame) -> str:
        return listed(f"{k} ({v:.2f})" for k, v in frame["score"].nsmallest(_NAMED).items())

    yield Text(
        "Each head and MLP in turn is given its state from the corrupted prompt. The metric falls "
        f"most for {largest(total)}. Counting only what a component writes straight to the logits, "
        f"it falls most for {largest(direct)}."
    )
    yield figures.components(total["score"], direct["score"])
    estimates = {
        "Attribution patching": scores(result, "attribution_patching").loc[total.index],
        "With integrated gradients": scores(result, "integrated_gradients").loc[total.index],
    }
    columns = {"total": total["score"], "random direction": total["random direction"]}
    columns |= {"direct": direct["score"], "indirect": indirect["score"]}
    columns |= {name.lower(): frame["score"] for name, frame in estimates.items()}
    frame = pd.DataFrame(columns).loc[indirect.index].round(3).reset_index(names="component")
    caption = (
        "The largest effects. The control is a change of the same size in a random direction. "
        "Direct and indirect effects need not add up to the total, as the model is not linear."
    )
    yield Table("components", frame, caption)
    plain, integrated = (each["score"].corr(each["exact patch"]) for each in estimates.values())
    errors = (estimates["Attribution patching"]["score"] - total["score"]).abs()
    yield Text(
        f"One gradient estimates all {len(total)} total effects at once, with a correlation of "
        f"{plain:.2f} to the exact ones. It is furthest off for {errors.idxmax()}, by "
        f"{errors.max():.2f}. Integrated gradients reach {integrated:.2f}."
    )
    yield figures.estimates(estimates)


def _positions(result: Result) -> Iterator[Block]:
    year, *_, last = zip(*result["maps"]["resid"], strict=True)
    stays = [layer for layer in range(len(last)) if abs(year[layer]) >= abs(last[layer])]
    moved = max(stays, default=-1) + 1
    if moved < len(last):
        found = f"From layer {moved} on, the last token matters more than the start year's."
    else:
        found = "Even in the top layer, the last token matters no more than the start year's."
    yield Text(f"Corrupting the residual stream at one token shows where the year is held. {found}")
    yield figures.positions(result)


def _circuit(result: Result) -> Iterator[Block]:
    judged, alone = scores(result, "circuit", by="measure"), scores(result, "circuit_behaviour")
    own, whole = alone.iloc[0]
    yield Text(
        f"Greedy pruning leaves {len(result['components'])} of {result['total']} components: "
        f"{listed(result['components'])}. On new prompts, with other nouns, and with every other "
        f"head and MLP corrupted, the probability difference is {own:.2f}, against {whole:.2f} for "
        f"the whole model. That keeps {judged['score']['kept']:.0%} of the way from the corrupted "
        "prompts to the clean ones; as many random components of the same layers keep "
        f"{judged['random parts']['kept']:.0%}. Corrupting the circuit alone loses "
        f"{judged['score']['lost']:.0%} of it, against {judged['random parts']['lost']:.0%}. A "
        "layer has one MLP, so the random circuits share ours, and differ in their heads."
    )


def _attention(result: Result) -> Iterator[Block]:
    frame = scores(result, "attention")
    top = frame["score"].nlargest(8)
    named = listed(f"{head} ({weight:.0%})" for head, weight in top.head(_NAMED).items())
    yield Text(
        f"From the last token, the start year gets most attention from {named}. Even attention "
        f"would give it {frame['even attention'].iloc[0]:.0%}."
    )
    yield figures.attention(result, list(top.index))


def _lens(result: Result) -> Iterator[Block]:
    frame = scores(result, "lens")
    gap = frame["score"] - frame["corrupted"]
    steps = gap.diff().fillna(gap.iloc[0])
    yield Text(
        "The logit lens reads an answer off each layer. The gap between clean and corrupted "
        f"prompts grows most in layer {steps.argmax()}, by {steps.max():.2f}, and ends at "
        f"{gap.iloc[-1]:.2f}."
    )
    yield figures.lens(frame)


def _probe(result: Result) -> Iterator[Block]:
    sentences = ["A linear probe reads the start year, and is scored on years that it never saw."]
    for place in figures.PLACES:
        frame, plane = (scores(result, m, measure=f"R² at the {place}") for m in ("probe", "pca"))
        best = frame["score"].idxmax()
        sentences.append(
            f"At the {place} it does best in {best}, with an R² of {frame['score'][best]:.2f}, "
            f"against {frame['untrained'][best]:.2f} in an untrained model. The first two "
            f"principal components there account for {plane['score'][best]:.0%} of the year's "
            "variance."
        )
    yield Text(" ".join(sentences))
    yield figures.probe(result)
    yield figures.pca(result)


def _das(result: Result) -> Iterator[Block]:
    ((layer, found),) = scores(result, "das").iterrows()
    yield Text(
        f"Distributed alignment search trains a subspace of {layer}, at the start year, to carry "
        "the year from one prompt into another. On held-out years, the share of the difference "
        f"between the two answers that is {result['rows'][0]['measure']} is {found['score']:.0%}. "
        f"A random subspace gives {found['random subspace']:.0%}, and the whole layer "
        f"{found['whole layer']:.0%}."
    )


_STAGES = {
    "behaviour": ("Does it do the task?", _behaviour),
    "attribution": ("Which tokens matter?", _attribution),
    "components": ("Which components matter?", _components),
    "positions": ("At which tokens?", _positions),
    "circuit": ("Are a few of them enough?", _circuit),
    "attention": ("Where do the heads look?", _attention),
    "lens": ("When does the answer form?", _lens),
    "probe": ("How is the year written down?", _probe),
    "das": ("Is the year a small causal variable?", _das),
}
