"""The look of every figure: one colour and marker per model, and text that stays text."""

import unicodedata
import zlib
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure

# All colours are Okabe and Ito's or Paul Tol's, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN = "#0072B2", "#D55E00", "#009E73"
DARK_GREY, GREY, LIGHT_GREY = "#555555", "#999999", "#DDDDDD"
# For a few things, such as groups of subjects.
DISTINCT = (BLUE, ORANGE, GREEN, "#CC79A7", "#E69F00", "#56B4E9", "#000000")
# For many things, such as chunks.
MANY = (
    *("#332288", "#117733", "#CC6677", "#88CCEE", "#882255", "#DDCC77"),
    *("#AA4499", "#44AA99", "#999933", "#EE7733", "#0077BB", "#CC3311"),
)
# Behind black text.
PALE = ("#77AADD", "#EE8866", "#EEDD88", "#FFAABB", "#99DDFF", "#44BB99", "#BBCC33", "#C9B3E6")
COLUMN, PAGE = 3.4, 7.0  # the widths of a journal's column and page, in inches

# A model that is not listed gets a colour and a marker by its name.
_MODELS = {
    "hcm": ("#0072B2", "o"),
    "hcm_online": ("#56B4E9", "s"),
    "hcm_context": ("#004488", "H"),
    "hcm_compressive": ("#009E73", "D"),
    "hcm_flexible": ("#117733", "*"),
    "hybrid": ("#CC3311", "s"),
    "hcm_grid": ("#0072B2", "o"),
    "hcm_grid_online": ("#56B4E9", "s"),
    "rnn": ("#D55E00", "^"),
    "rnn_frames": ("#D55E00", "^"),
    "rnn_paper": ("#E69F00", "v"),
    "gru": ("#882255", "<"),
    "elman": ("#CC79A7", ">"),
    "transformer": ("#AA4499", "P"),
    "hcm_no_chunks": ("#88CCAA", "d"),
    "rnn_tuned": ("#A03000", "^"),
    "rnn_figure2": ("#DDCC77", "v"),
    "transformer_tuned": ("#661166", "P"),
    "hnet": ("#EE7733", "h"),
    "pretrained": ("#CC6677", "o"),
    "ssm": ("#EE99AA", "8"),
    "ppm": ("#555555", "x"),
    "ngram": ("#332288", "X"),
    "bigram": ("#EE3377", "X"),
    "bigram_additive": ("#777777", "d"),
    "hmm": ("#999933", "h"),
    "hmm_ensemble": ("#666633", "H"),
    "bpe": ("#44AA99", "p"),
    "parser": ("#8C6D31", "*"),
    "oracle": ("#000000", ""),
}
# None of these is near those of the paper's models.
_OTHER_COLOURS = ("#EE3377", "#661100", "#997700", "#777777")
_OTHER_MARKERS = ("1", "2", "3", "4", "+")
_DASHES = ("--", ":", "-.", (0, (5, 1, 1, 1, 1, 1)))
_WIDE_FONTS = ("Noto Sans CJK", "Source Han", "WenQuanYi", "Arial Unicode", "Microsoft YaHei")


def _model(label: str) -> str:
    return label.partition(" (")[0]


def model_order(label: str) -> tuple[int, str]:
    known = list(_MODELS)
    return (known.index(_model(label)) if _model(label) in known else len(known), label)


def colour(label: str) -> str:
    if _model(label) in _MODELS:
        return _MODELS[_model(label)][0]
    return _by_name(label, _OTHER_COLOURS)


def _marker(label: str) -> str:
    if _model(label) in _MODELS:
        return _MODELS[_model(label)][1]
    return _by_name(label, _OTHER_MARKERS)


def _by_name(label: str, choices: tuple[str, ...]) -> str:
    return choices[zlib.crc32(_model(label).encode()) % len(choices)]


def line_style(label: str, peers: Any = ()) -> dict[str, Any]:
    """Arguments for `plot`. Variants of one model among the `peers` get different dashes."""
    variants = sorted({peer for peer in [*peers, label] if _model(peer) == _model(label)})
    nth = variants.index(label)
    if _model(label) == "oracle":  # its line is never solid
        nth += 1
    return {
        "color": colour(label),
        "marker": _marker(label),
        "linestyle": _DASHES[(nth - 1) % len(_DASHES)] if nth else "-",
        "label": printable(label),
    }


@cache
def _fonts() -> dict[str, frozenset[int]]:
    """The characters of the default font, and of an installed one that covers CJK."""
    entries = sorted(font_manager.fontManager.ttflist, key=lambda entry: entry.name)
    wide = [entry.name for entry in entries if entry.name.startswith(_WIDE_FONTS)]
    return {
        name: frozenset(font_manager.get_font(font_manager.findfont(name)).get_charmap())
        for name in ["DejaVu Sans", *wide[:1]]
    }


def printable(text: str, longest: int = 60) -> str:
    """Users' text for a figure. A character that no font here can draw shows as its number."""
    text = text if len(text) <= longest else text[: longest - 1] + "…"
    return "".join(
        char
        if unicodedata.category(char) != "Cc" and any(ord(char) in f for f in _fonts().values())
        else f"<U+{ord(char):04X}>"
        for char in text
    )


def house_style() -> AbstractContextManager[None]:
    """Figures are drawn and saved inside this. It leaves matplotlib's settings as they were."""
    return matplotlib.rc_context(
        {
            "font.family": list(_fonts()),
            "font.size": 9.5,
            "text.parse_math": False,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.titlesize": 10,
            "lines.markersize": 4,
            "lines.linewidth": 1.5,
            "legend.frameon": False,
            "savefig.dpi": 130,
            "pdf.fonttype": 42,
            "svg.fonttype": "none",  # text can then be edited
        }
    )


def panels(
    count: int, *, columns: int = 3, size: tuple[float, float] = (3.3, 2.8), **options: Any
) -> tuple[Figure, list[Any]]:
    """A figure of `count` axes, made without pyplot. `options` go to `subplots`."""
    columns = min(count, columns)
    rows = -(-count // columns)
    width = max(size[0] * columns, COLUMN)
    figure = Figure(figsize=(width, size[1] * rows + 0.6), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **options).flat)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]
