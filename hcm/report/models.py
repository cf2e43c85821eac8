"""How a report shows each model: its name, colour and marker.

A model's *label* is its config name, perhaps followed by what tells it from its peers, as in
"rnn (units=20)". Labels are what CSV files hold. Readers get "LSTM (units=20)".
"""

import re
import zlib
from typing import NamedTuple


class Look(NamedTuple):
    name: str
    colour: str
    marker: str


# In the order of legends. The colours are Okabe and Ito's or Paul Tol's.
OURS = {
    "hcm": Look("Rational HCM", "#0072B2", "o"),
    "hcm_online": Look("Online HCM", "#56B4E9", "s"),
    "hcm_context": Look("Online HCM with context", "#004488", "H"),
    "hcm_compressive": Look("Compressive HCM", "#009E73", "D"),
    "hcm_flexible": Look("Flexible HCM", "#117733", "*"),
    "hybrid": Look("HCM + GRU", "#CC3311", "s"),
    "hcm_motif": Look("Motif HCM", "#6699CC", "p"),
    "hcm_grid": Look("Grid HCM", "#0072B2", "o"),
    "hcm_grid_online": Look("Online grid HCM", "#56B4E9", "s"),
    "rnn": Look("LSTM", "#D55E00", "^"),
    "rnn_frames": Look("Frame LSTM", "#D55E00", "^"),
    "rnn_paper": Look("Authors' later LSTM", "#E69F00", "v"),
    "gru": Look("GRU", "#882255", "<"),
    "gru_wide": Look("Wide GRU", "#5A1238", "<"),
    "elman": Look("Elman RNN", "#CC79A7", ">"),
    "transformer": Look("Transformer", "#AA4499", "P"),
    "hcm_no_chunks": Look("No-chunk control", "#88CCAA", "d"),
    "rnn_tuned": Look("Tuned LSTM", "#A03000", "^"),
    "rnn_figure2": Look("Authors' LSTM", "#DDCC77", "v"),
    "transformer_tuned": Look("Tuned Transformer", "#661166", "P"),
    "hnet": Look("Chunking network", "#EE7733", "h"),
    "pretrained": Look("Pretrained LM", "#CC6677", "o"),
    "ssm": Look("State-space model", "#EE99AA", "8"),
    "ppm": Look("PPM", "#555555", "x"),
    "ngram": Look("N-gram", "#332288", "X"),
    "bigram": Look("Bigram", "#EE3377", "X"),
    "bigram_additive": Look("Additive bigram", "#777777", "d"),
    "hmm": Look("HMM", "#999933", "h"),
    "hmm_ensemble": Look("HMM ensemble", "#666633", "H"),
    "bpe": Look("BPE", "#44AA99", "p"),
    "parser": Look("PARSER", "#8C6D31", "*"),
    "sentencepiece": Look("SentencePiece", "#997700", "1"),
    "morfessor": Look("Morfessor", "#661100", "2"),
    "oracle": Look("True model", "#000000", ""),
}
# For users' models. None of these is near those of the paper's models.
_OTHER_COLOURS = ("#EE3377", "#661100", "#997700", "#777777")
_OTHER_MARKERS = ("1", "2", "3", "4", "+")


def config_name(label: str) -> str:
    """Of "rnn (units=20)", "rnn, tuned" or "hcm_flexible without chunks"."""
    return re.split(r" \(|, | without chunks", label, maxsplit=1)[0]


def is_ours(label: str) -> bool:
    return config_name(label) in OURS


def look(label: str) -> Look:
    """A user's model keeps its own name, which also picks its colour and marker."""
    name = config_name(label)
    pick = zlib.crc32(name.encode())
    return OURS.get(name) or Look(
        name, _OTHER_COLOURS[pick % len(_OTHER_COLOURS)], _OTHER_MARKERS[pick % len(_OTHER_MARKERS)]
    )


def readable(label: str) -> str:
    return look(label).name + label.removeprefix(config_name(label))


def model_order(label: str) -> tuple[int, str]:
    return (list(OURS).index(config_name(label)) if is_ours(label) else len(OURS), label)
