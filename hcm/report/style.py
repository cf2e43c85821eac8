"""The look of every figure: one colour and marker per model, and text that stays text."""

import unicodedata
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure

from hcm.report.models import config_name, look, readable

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

_DASHES = ("--", ":", "-.", (0, (5, 1, 1, 1, 1, 1)))
_WIDE_FONTS = ("Noto Sans CJK", "Source Han", "WenQuanYi", "Arial Unicode", "Microsoft YaHei")


def colour(label: str) -> str:
    return look(label).colour


def line_style(label: str, peers: Any = ()) -> dict[str, Any]:
    """Arguments for `plot`. Variants of one model among the `peers` get different dashes."""
    model = config_name(label)
    nth = sorted({peer for peer in [*peers, label] if config_name(peer) == model}).index(label)
    if model == "oracle":  # its line is never solid
        nth += 1
    return {
        "color": colour(label),
        "marker": look(label).marker,
        "linestyle": _DASHES[(nth - 1) % len(_DASHES)] if nth else "-",
        "label": printable(readable(label)),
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
