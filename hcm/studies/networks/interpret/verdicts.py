"""What each measure of the interpretability study means, and whether it beats its controls."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hcm.stats.intervals import interval

QUESTIONS = {
    "Does it behave as if it had chunks?": ("behaviour",),
    "Which inputs mattered?": ("attribution",),
    "Which training data mattered?": ("influence",),
    "What is encoded?": ("probe",),
    "Where is the answer formed?": ("lens", "attention"),
    "Which parts cause it?": ("patching", "circuit"),
    "Is the current chunk a causal variable?": ("das",),
    "Do sparse features match chunks?": ("sae",),
    "Can HCM read the network?": ("state_chunks",),
}
_TIE = 1e-6  # a smaller lead is rounding
_PAIRS = "Share of minimal pairs where a chunk's next symbol is less likely once"
_CREDIT = "Share of the credit that falls inside the current chunk, by"
_RETURNS = "Share of the gain from an intact chunk that returns with"
_ESTIMATE = "Correlation of attribution patching with real patching, over"
_SWAP = "Share of swaps of a learned subspace after which the network predicts the other chunk's"
# By method and measure: the unit for a figure's axis, and the meaning.
MEASURES = {
    ("behaviour", "adjacent"): ("Share of pairs", f"{_PAIRS} the current symbol is replaced"),
    ("behaviour", "distant"): ("Share of pairs", f"{_PAIRS} an earlier symbol of it is replaced"),
    ("attribution", "occlusion"): ("Share of credit", f"{_CREDIT} occlusion"),
    ("attribution", "gradient"): ("Share of credit", f"{_CREDIT} integrated gradients"),
    ("influence", "top windows"): (
        "Share of windows",
        "Share of the five most helpful training windows that hold the current chunk",
    ),
    ("probe", "chunk"): ("Accuracy", "Accuracy of a linear probe for the current chunk"),
    ("probe", "offset"): ("Accuracy", "Accuracy of a linear probe for the offset in the chunk"),
    ("lens", "accuracy"): (
        "Accuracy",
        "Accuracy for a chunk's next symbol when a lower layer feeds the readout",
    ),
    ("attention", "start"): ("Attention weight", "The best head's weight on the chunk's start"),
    ("patching", "last step"): ("Share of gain", f"{_RETURNS} a lower layer at the last step"),
    ("patching", "top units"): ("Share of gain", f"{_RETURNS} the top fifth of a layer's units"),
    ("patching", "top heads"): ("Share of gain", f"{_RETURNS} a layer's top head"),
    ("patching", "estimate for units"): ("Correlation", f"{_ESTIMATE} units"),
    ("patching", "estimate for heads"): ("Correlation", f"{_ESTIMATE} heads"),
    ("circuit", "kept"): ("Share of gain", "Share of that gain that the smallest circuit keeps"),
    ("das", "next"): ("Interchange accuracy", f"{_SWAP} next symbol"),
    ("das", "later"): ("Interchange accuracy", f"{_SWAP} symbol after that"),
    ("sae", "match"): ("Correlation", "Correlation of a chunk with its sparse features"),
    ("sae", "ablation"): (
        "Bits per symbol",
        "Bits per symbol that a chunk loses when those features are removed",
    ),
    ("state_chunks", "spans"): (
        "F-score",
        "F-score of the chunks that HCM finds in the clustered states",
    ),
}
# What a reader needs in order to weigh a method's numbers, whatever they are.
NOTES = {
    "behaviour": "Minimal pairs alone cannot tell chunks from long n-grams.",
    "attribution": "The current chunk is always the latest input, so the control "
    "“recent positions” takes as many of the latest symbols as another chunk has.",
    "influence": "The control “pair counts” picks the windows where the current symbol is most "
    "often followed by the next one.",
    "probe": "Where chunks begin alike, nobody can name the chunk from the past alone. The ceiling "
    "is the accuracy of an observer who knows the true hierarchy. The “control task” in "
    "interpret.csv has labels that the last four symbols fix, so it can score above that ceiling, "
    "and is no part of the verdict.",
    "lens": "Only a Transformer's layers share their axes with the readout.",
    "das": "A swap is made at one step. A network that works the chunk out afresh from the earlier "
    "inputs at each step can pass the first test, but not the second.",
    "state_chunks": "The control “input symbols” is HCM on the sequence itself.",
}


@dataclass(frozen=True)
class LayerScores:
    """One layer's scores and controls for one measure, with a row per hierarchy."""

    layer: str
    is_output: bool
    scores: pd.Series
    controls: pd.DataFrame
    tried: int  # layers among which the best is picked
    ceiling: float  # the mean score of an ideal observer, or NaN

    def lead(self, control: str) -> tuple[float, float]:
        """The mean of score minus control, and half its 95% interval, widened for the layers."""
        mean, _, high = interval(self.scores - self.controls[control], comparisons=self.tried)
        return mean, high - mean

    @property
    def hardest(self) -> str:
        return self.controls.mean().idxmax()

    @property
    def unbeaten(self) -> list[str]:
        leads = {name: self.lead(name) for name in self.controls}
        return [name for name, (mean, half) in leads.items() if mean <= np.nan_to_num(half) + _TIE]

    @property
    def ahead(self) -> list[str]:
        """The controls that clearly beat the method."""
        leads = {name: self.lead(name) for name in self.controls}
        return [name for name, (mean, half) in leads.items() if mean < -np.nan_to_num(half) - _TIE]


def by_layer(rows: pd.DataFrame) -> list[LayerScores]:
    """Each layer's, from the rows of one model and measure."""
    tried = max(rows.loc[~rows["is_output"], "layer"].nunique(), 1)
    rows, found = rows[rows["control_name"] != "control task"], []  # see the note on probes
    for (layer, is_output), own in rows.groupby(["layer", "is_output"], sort=False):
        controls = own.pivot(index=["depth", "graph"], columns="control_name", values="control")
        scores = own.groupby(["depth", "graph"])["score"].first()
        ordered = controls[own["control_name"].unique()]
        ceiling = own["ceiling"].mean() if "ceiling" in own else np.nan
        found.append(LayerScores(layer, is_output, scores, ordered, tried, ceiling))
    return found


def best(layers: list[LayerScores]) -> LayerScores | None:
    """Of the layers that beat the most controls, the one that leads its highest by most."""

    def merit(each: LayerScores) -> tuple[int, float]:
        return -len(each.unbeaten), each.lead(each.hardest)[0]

    return max((each for each in layers if not each.is_output), key=merit, default=None)
