"""The figures of greater_than."""

import numpy as np
import pandas as pd

from hcm.report.blocks import Figure
from hcm.report.curves import shared_legend
from hcm.report.heat_map import heat_map
from hcm.report.style import BLUE, GREEN, GREY, ORANGE, panels
from hcm.studies.networks.greater_than.run import Result
from hcm.studies.networks.language_models.reporting import bars, scores

_METRIC, _CHANGE = "Probability difference", "Change in the probability difference"
_KINDS = {"heads": "All heads of a layer", "mlp": "MLP", "resid": "Residual stream"}
PLACES = ("start year", "last token")


def behaviour(result: Result) -> Figure:
    figure, (axes,) = panels(1, size=(6.0, 2.6))
    axes.plot(result["years"], result["clean"], "o", color=BLUE, label="clean")
    axes.plot(result["years"], result["corrupted"], "x", color=ORANGE, label="corrupted to 01")
    axes.set(xlabel="The start year's last two digits", ylabel=_METRIC, ylim=(-1.05, 1.05))
    shared_legend(figure)
    caption = "Each point is a prompt. A corrupted one is still scored by the clean one's year."
    return Figure("greater_than_behaviour", figure, caption)


def attribution(result: Result) -> Figure:
    figure, (axes,) = panels(1, size=(5.5, 2.9))
    bars(axes, result["credit"], result["tokens"], [BLUE, ORANGE])
    axes.set(xlabel="Share of the credit")
    shared_legend(figure)
    return Figure("greater_than_attribution", figure, "The tokens are those of one of the prompts.")


def _grid(effects: pd.Series) -> np.ndarray:
    """A row for each layer: its heads, and then its MLP."""
    return effects.to_numpy().reshape(effects.index.str.startswith("mlp").sum(), -1)


def components(total: pd.Series, direct: pd.Series) -> Figure:
    figure, pair = panels(2, size=(4.6, 3.3), sharey=True)
    grids = {"Total effect": _grid(total), "Direct effect": _grid(direct)}
    limit = np.sort(np.abs(total.to_numpy()))[-2]
    for axes, (title, grid) in zip(pair, grids.items(), strict=True):
        image = heat_map(axes, grid, [*map(str, range(grid.shape[1] - 1)), "MLP"], limit=limit)
        axes.axvline(grid.shape[1] - 1.5, color="black", linewidth=0.6)
        axes.set(title=title, xlabel="Head")
    pair[0].set_ylabel("Layer")
    figure.colorbar(image, ax=pair, label=_CHANGE, extend="both")
    caption = "Blue components support the behaviour: corrupting one lowers the metric."
    return Figure("greater_than_components", figure, caption)


def estimates(by_method: dict[str, pd.DataFrame]) -> Figure:
    figure, pair = panels(len(by_method), size=(3.6, 3.0), sharex=True, sharey=True)
    for axes, (title, frame) in zip(pair, by_method.items(), strict=True):
        axes.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
        axes.plot(frame["exact patch"], frame["score"], "o", color=BLUE, alpha=0.7)
        axes.set(title=title, xlabel="Exact patch")
    pair[0].set_ylabel("Estimate")
    caption = "Each point is a head or an MLP. On the line, the estimate is exact."
    return Figure("greater_than_estimates", figure, caption)


def positions(result: Result) -> Figure:
    figure, row = panels(len(_KINDS), size=(3.0, 3.0), sharey=True)
    limit = max(np.abs(each).max() for each in result["maps"].values())
    for axes, (kind, title) in zip(row, _KINDS.items(), strict=True):
        values = result["maps"][kind]
        image = heat_map(axes, values, result["tokens"][-len(values[0]) :], limit=limit)
        axes.set(title=title, xlabel="Token")
    row[0].set_ylabel("Layer")
    figure.colorbar(image, ax=row, label=_CHANGE)
    caption = "One component is corrupted at one position. Earlier tokens are the same either way."
    return Figure("greater_than_positions", figure, caption)


def attention(result: Result, heads: list[str]) -> Figure:
    figure, (axes,) = panels(1, size=(7.0, 2.4))
    patterns = [result["patterns"][head] for head in heads]
    image = heat_map(axes, patterns, result["tokens"], heads, limit=1, signed=False)
    figure.colorbar(image, ax=axes, label="Mean attention")
    caption = "Where the last token looks, in the heads that look most at the start year."
    return Figure("greater_than_attention", figure, caption)


def lens(frame: pd.DataFrame) -> Figure:
    figure, (axes,) = panels(1, size=(5.5, 2.4))
    axes.plot(frame["score"].to_numpy(), "o-", color=BLUE, label="clean")
    axes.plot(frame["corrupted"].to_numpy(), "x--", color=ORANGE, label="corrupted")
    axes.set(xlabel="After layer", ylabel=_METRIC, xticks=range(len(frame)))
    shared_legend(figure)
    return Figure("greater_than_lens", figure, "The residual stream, fed straight to the readout.")


def probe(result: Result) -> Figure:
    figure, pair = panels(len(PLACES), size=(3.8, 2.5), sharey=True)
    styles = {"score": (BLUE, "o-"), "untrained": (GREEN, "s--"), "shuffled labels": (GREY, "x:")}
    for axes, place in zip(pair, PLACES, strict=True):
        frame = scores(result, "probe", measure=f"R² at the {place}")
        for name, (colour, line) in styles.items():
            label = "the model" if name == "score" else name
            axes.plot(frame[name].to_numpy(), line, color=colour, label=label)
        axes.set(title=f"At the {place}", xlabel="After layer", xticks=range(len(frame)))
    pair[0].set(ylabel="R² on held-out years", ylim=(-1.05, 1.05))
    shared_legend(figure)
    caption = "Ridge regression. Below 0 it does worse than the mean; below −1 is not shown."
    return Figure("greater_than_probe", figure, caption)


def pca(result: Result) -> Figure:
    figure, row = panels(len(result["pictures"]), columns=4, size=(2.5, 2.1))
    for axes, picture in zip(row, result["pictures"], strict=True):
        dots = axes.scatter(
            *np.array(picture["points"]).T, c=picture["years"], s=12, vmin=0, vmax=99
        )
        axes.set(title=picture["title"], xlabel="PC 1", ylabel="PC 2", xticks=[], yticks=[])
    figure.colorbar(dots, ax=row, label="Start year")
    caption = "Held-out prompts, in the principal components of the others."
    return Figure("greater_than_pca", figure, caption)
