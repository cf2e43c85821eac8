"""The report on garden paths: the preference, the autoencoders, the features, and steering."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from hcm.report.blocks import Block, Figure, Heading, Table, Text
from hcm.report.curves import shared_legend
from hcm.report.style import BLUE, GREY, ORANGE, panels
from hcm.report.wording import plus_minus
from hcm.results.cell import Cell
from hcm.stats.intervals import interval
from hcm.studies.networks.garden_path.run import Result, Steered
from hcm.studies.networks.garden_path.sentences import STRUCTURES
from hcm.studies.networks.language_models.reporting import for_each_model, named_rows, scores

TITLE = "Garden paths in a language model"
table = named_rows
_PREFERENCE = "Preference for the garden path"
_QUOTED = 2  # the strength of steering that the text reports
_TOKENS = ("the verb", "“the”", "the noun")


def build(cells: list[Cell[Result]]) -> Iterator[Block]:
    yield Text(
        "In “While the chef cooked the fish”, the fish may be what was cooked, which is the garden "
        "path, or begin a new clause: “… was stolen”. That structure is called NP/Z. In NP/S, the "
        "noun may begin a complement: “The judge believed the witness was lying”. The preference "
        "for the garden path is the probability of a comma or a full stop, minus that of “ was”. "
        "Following Hanna and Mueller (2024), we look for the sparse features that decide it. All "
        "sentences are model-written."
    )
    yield from for_each_model(cells, _of_one_model)


def _of_one_model(results: dict[str, Result]) -> Iterator[Block]:
    if "behaviour" in results:
        yield from _behaviour(results["behaviour"])
    if trained := {stage: result for stage, result in results.items() if "file" in result}:
        yield from _autoencoders(trained)
    for structure in STRUCTURES:
        if structure in results:
            yield from _features(structure, results[structure])
            yield from _steering(structure, results[structure]["doses"])


def _behaviour(result: Result) -> Iterator[Block]:
    yield Heading("Does the verb decide the reading?")
    figure, pair = panels(len(STRUCTURES), size=(3.6, 2.7), sharey=True)
    sentences = ["A garden-path verb allows only that reading, and the other verb rules it out."]
    for axes, (structure, by_verb) in zip(pair, result["preferences"].items(), strict=True):
        for at, values in enumerate(by_verb.values()):
            mean, low, high = interval(values)
            axes.plot(at + np.linspace(-0.25, 0.1, len(values)), values, ".", color=GREY)
            axes.errorbar(at + 0.25, mean, [[mean - low], [high - mean]], fmt="o", color=BLUE)
        axes.axhline(0, color="black", linewidth=0.6)
        axes.set(title=structure, xlabel="Verb", xticks=range(len(by_verb)), xticklabels=by_verb)
        means = {verb: plus_minus(values, 2) for verb, values in by_verb.items()}
        sentences.append(
            f"In {structure}, the preference is {means['garden-path']} after the first, "
            f"{means['other']} after the second, and {means['ambiguous']} after an ambiguous verb."
        )
    pair[0].set_ylabel(_PREFERENCE)
    yield Text(" ".join(sentences))
    yield Figure("garden_path_behaviour", figure, "Sentences, and their mean in its 95% interval.")
    records = pd.DataFrame(
        {"structure": structure, "verb": verb, "sentence": text, "preference": value}
        for structure, by_verb in result["sentences"].items()
        for verb, texts in by_verb.items()
        for text, value in zip(texts, result["preferences"][structure][verb], strict=True)
    )
    yield Table("sentences", records, "The sentences:", "garden_path_sentences.csv", shown=0)


def _autoencoders(results: dict[str, Result]) -> Iterator[Block]:
    yield Heading("How good are the autoencoders?")
    yield Text(
        "Each is trained here, on a little text, and scored on windows of it that were held out. "
        "The loss recovered is 1 if the model predicts as well from the features as from its own "
        "states, and 0 if as badly as from the layer's mean. What an autoencoder misses is never "
        "patched or steered below."
    )
    records = []
    for layer, result in results.items():
        found = scores(result, "sae", by="measure")
        records.append(
            {
                "layer": layer,
                "variance explained": found["score"]["variance"],
                "by random features": found["random features"]["variance"],
                "loss recovered": found["score"]["loss"],
                "with random features": found["random features"]["loss"],
                "bits per token": result["bits"]["autoencoder"],
                "the model's own": result["bits"]["model"],
                "share of features that fire": result["alive"],
                "file": result["file"],
            }
        )
    yield Table("autoencoders", pd.DataFrame(records).round(2), "Autoencoder.load opens the files.")


def _features(structure: str, result: Result) -> Iterator[Block]:
    yield Heading(f"{structure}: which features decide the reading?")
    agreement = scores(result, "attribution_patching", measure="agreement").iloc[0]
    kept, lost = (scores(result, "circuit", measure=name) for name in ("kept", "lost"))
    size = lost.index[-1]
    yield Text(
        "On the first half of the sentences, integrated gradients estimate what happens when a "
        "feature takes the value that it has after the other verb. The estimates correlate "
        f"{agreement['score']:.2f} with exact patches. On the second half, which has other verbs, "
        f"patching the top {size} removes {lost['score'][size]:.0%} of the difference that the "
        "verb makes; as many random ones, among those that the verb changes, remove "
        f"{lost['random parts'][size]:.0%}. Patching all features but these keeps "
        f"{kept['score'][size]:.0%}, against {kept['random parts'][size]:.0%}. With every feature "
        f"patched, {kept['no parts'][size]:.0%} remains, in what the autoencoders miss."
    )
    columns = {"lost": lost["score"], "lost, random features": lost["random parts"]}
    columns |= {"kept": kept["score"], "kept, random features": kept["random parts"]}
    circuits = pd.DataFrame(columns).round(2).reset_index(names="circuit")
    yield Table(f"circuits {structure}", circuits, "Shares of the difference that the verb makes.")
    records = []
    for feature in result["features"]:
        token = int(np.abs(feature["difference"]).argmax())
        examples = ("".join(each[:-1]) + f"⟦{each[-1]}⟧" for each in feature["examples"])
        records.append(
            {
                "feature": feature["name"],
                "effect": round(feature["effect"], 4),
                "favours": "the garden path"
                if feature["difference"][token] > 0
                else "a new clause",
                "mostly at": _TOKENS[token],
                "fires most on, in the text": "\n".join(examples) or "nothing that was searched",
            }
        )
    caption = "The features that are steered, each with the ⟦tokens⟧ that drive it most."
    yield Table(f"features {structure}", pd.DataFrame(records), caption, shown=10)


def _steering(structure: str, doses: list[Steered]) -> Iterator[Block]:
    yield Heading(f"{structure}: can they change the reading?")
    before = doses[0]["before"]
    sentences = [
        "To each of these features we add a multiple of the difference that the verb makes to it. "
        f"On the {len(before)} held-out ambiguous sentences, the preference is "
        f"{np.mean(before):.2f} without steering."
    ]
    for dose in doses:
        if abs(dose["strength"]) == _QUOTED:
            change = np.subtract(dose["after"], before)
            beyond = np.sign(dose["strength"]) * (np.array(dose["draws"]) - np.mean(dose["after"]))
            sentences.append(
                f"A strength of {dose['strength']:+} changes it by {plus_minus(change, 2)}, to "
                f"{np.mean(dose['after']):.2f}. Random features give {np.mean(dose['draws']):.2f}, "
                f"and {(beyond >= 0).sum()} of {len(beyond)} draws of them go as far."
            )
    yield Text(" ".join(sentences))
    untouched = Steered(strength=0, before=before, after=before, draws=[float(np.mean(before))])
    ordered = sorted([*doses, untouched], key=lambda dose: dose["strength"])
    strengths, draws = [dose["strength"] for dose in ordered], [dose["draws"] for dose in ordered]
    mean, low, high = np.array([interval(dose["after"]) for dose in ordered]).T
    figure, (axes,) = panels(1, size=(5.5, 2.6))
    axes.plot(strengths, mean, "o-", color=BLUE, label="these features")
    axes.fill_between(strengths, low, high, color=BLUE, alpha=0.15, linewidth=0)
    axes.plot(strengths, list(map(np.mean, draws)), "x--", color=ORANGE, label="random features")
    span = (list(map(extreme, draws)) for extreme in (min, max))
    axes.fill_between(strengths, *span, color=ORANGE, alpha=0.15, linewidth=0)
    axes.axhline(0, color="black", linewidth=0.6)
    axes.set(xlabel="Strength of steering", ylabel=_PREFERENCE, title=structure)
    shared_legend(figure)
    caption = "Bands: the 95% interval over sentences, and the range of the random draws."
    yield Figure(f"garden_path_steering_{structure}", figure, caption)
