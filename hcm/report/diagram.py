"""Chunks as boxes of text: side by side in a parse, and above their parts in a hierarchy.

All lengths are in points.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Rectangle
from matplotlib.textpath import text_to_path

from hcm.report.style import COLUMN, DARK_GREY, LIGHT_GREY, PAGE, PALE, printable

WIDE_COLUMN = 5.0  # inches: a column and a half, which can still be read at the width of one
_INCH = 72
_FONT, _TITLE_FONT = 8, 9
_LEVEL, _PADDING, _GAP, _MARGIN, _TITLE_HEIGHT = 13, 3, 9, 4, 17
_LINES, _INDENT = 10, 19  # of a parse: its lines, and the room for a sequence's number
_DEEPEST, _TALLEST = 6, 7 * _INCH  # the levels of a tree, and the height of the figure


@dataclass
class Tree:
    label: str
    parts: list["Tree"] = field(default_factory=list)
    shaded: bool = False


def _text_width(text: str, font: FontProperties) -> float:
    return 1.04 * text_to_path.get_text_width_height_descent(text, font, False)[0]


def _shortened(text: str, font: FontProperties, room: float) -> str:
    """`text`, made printable, and cut with an ellipsis if it is wider than `room`."""
    longest = min(len(text), int(room / (0.25 * font.get_size())) + 1)
    while (width := _text_width(shown := printable(text, longest), font)) > room and longest > 1:
        longest = max(min(longest - 1, int(longest * room / width)), 1)
    return shown


def _blank_figure(width: float, height: float) -> tuple[Figure, Axes]:
    """With axes that fill it, and measure points from its top left corner."""
    figure = Figure(figsize=(width / _INCH, height / _INCH))
    figure.set_layout_engine("none")
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    return figure, axes


@dataclass
class _Box:
    """A tree, cut down to what fits."""

    label: str
    shaded: bool
    parts: list["_Box"]
    width: float

    @classmethod
    def of(cls, tree: Tree, levels: int, room: float) -> "_Box":
        font = FontProperties(size=_FONT)
        label = _shortened(tree.label, font, room - 2 * _PADDING)
        parts = [cls.of(part, levels - 1, room) for part in tree.parts] if levels > 1 else []
        own = _text_width(label, font) + 2 * _PADDING
        return cls(label, tree.shaded, parts, max(own, sum(part.width for part in parts)))

    @classmethod
    def fitting(cls, tree: Tree, room: float) -> "_Box":
        """With as many levels as `room` is wide enough for."""
        boxes = (cls.of(tree, levels, room) for levels in range(_DEEPEST, 1, -1))
        return next((box for box in boxes if box.width <= room), None) or cls.of(tree, 1, room)

    @property
    def height(self) -> float:
        return _LEVEL + max((part.height for part in self.parts), default=0)

    def draw(self, axes: Axes, x: float, y: float, width: float) -> None:
        style: dict[str, Any] = {"edgecolor": DARK_GREY, "linewidth": 0.6}
        colour = PALE[4] if self.shaded else "white"
        axes.add_artist(Rectangle((x, y), width, _LEVEL, facecolor=colour, **style))
        axes.text(
            x + width / 2, y + _LEVEL / 2, self.label, ha="center", va="center_baseline", size=_FONT
        )
        for part in self.parts:
            own = width * part.width / sum(each.width for each in self.parts)
            part.draw(axes, x, y + _LEVEL, own)
            x += own


def _flow(trees: Sequence[Tree], room: float) -> Iterator[tuple[_Box, float, float]]:
    """Each tree and its corner, in lines like words, until the figure is full."""
    x = y = bottom = 0.0
    for tree in trees:
        box = _Box.fitting(tree, room)
        if x and x + box.width > room:
            x, y = 0.0, bottom + _GAP
        if y + box.height > _TALLEST:
            return
        yield box, x, y
        x, bottom = x + box.width + _GAP, max(bottom, y + box.height)


def draw_trees(titled: Mapping[str, Sequence[Tree]]) -> Figure:
    """Panels side by side, in a figure as wide as a column or, if that takes more, a page."""
    firsts = [trees[0] for trees in titled.values() if trees]
    narrow = len(titled) == 1 and all(
        _Box.of(tree, 2, PAGE * _INCH).width <= COLUMN * _INCH - 2 * _MARGIN for tree in firsts
    )
    width = (COLUMN if narrow else PAGE) * _INCH
    step, top = (width + 2 * _GAP) / len(titled), _MARGIN + _TITLE_HEIGHT * any(titled)
    room = step - 2 * _GAP - 2 * _MARGIN
    flows = [list(_flow(trees, room)) for trees in titled.values()]
    height = max((y + box.height for flow in flows for box, _, y in flow), default=_LEVEL)
    figure, axes = _blank_figure(width, top + height + _MARGIN)
    font = FontProperties(size=_TITLE_FONT)
    for number, (title, flow) in enumerate(zip(titled, flows, strict=True)):
        left = _MARGIN + number * step
        axes.text(left, _MARGIN, _shortened(title, font, room), va="top", font=font)
        for box, x, y in flow:
            box.draw(axes, left + x, top + y, box.width)
    return figure


def _lines(
    pieces: Iterable[tuple[str, str]], font: FontProperties, room: float
) -> Iterator[list[tuple]]:
    """Texts with their fills, broken into lines of (left, width, text, fill)."""
    line, x = list[tuple](), 0.0
    for text, fill in pieces:
        shown = _shortened(text, font, room - _PADDING)
        width = _text_width(shown, font) + (_PADDING if fill else 0)
        if line and x + width > room:
            yield line
            line, x = [], 0.0
        line.append((x, width, shown, fill))
        x += width + _PADDING / 2
    yield line


def draw_parse(sequences: Sequence[Iterable[tuple[str, str | None]]], key: Sequence[str]) -> Figure:
    """The starts of the first sequences, cut into chunks.

    A sequence gives each chunk's text, and the name that it goes by: None for a single symbol.
    The first few names in `key` get a colour each, and other chunks are grey.
    """
    fills = dict(zip(key, PALE, strict=False))
    # Monospaced, as other fonts join letters such as f and l into one.
    font = FontProperties(family=["DejaVu Sans Mono", *FontProperties().get_family()], size=_FONT)
    width, each = WIDE_COLUMN * _INCH, max(_LINES // len(sequences), 2)
    room, rows, others = width - _INDENT - 4 * _MARGIN, list[tuple[str, list]](), False
    for number, chunks in enumerate(sequences, 1):
        if len(rows) >= _LINES:
            break
        pieces = ((text, fills.get(name, LIGHT_GREY) if name else "") for text, name in chunks)
        lines = list(islice(_lines(pieces, font, room), each + 1))
        if len(lines) > each:
            lines[each - 1].append((sum(lines[each - 1][-1][:2]), 3 * _PADDING, "…", ""))
        rows += [("" if i else str(number), line) for i, line in enumerate(lines[:each])]
        others |= any(fill == LIGHT_GREY for line in lines[:each] for *_, fill in line)
    entries = [*fills.items(), *([("other chunks", LIGHT_GREY)] if others else [])]
    if entries:
        rows += [("" if i else "Key", line) for i, line in enumerate(_lines(entries, font, room))]
    tops = np.cumsum(
        [_LEVEL + (_GAP if title == "Key" else _MARGIN * bool(title)) for title, _ in rows]
    )
    figure, axes = _blank_figure(width, tops[-1] + _MARGIN)
    for (title, line), y in zip(rows, tops - _LEVEL / 2, strict=True):
        style: Any = {"va": "center_baseline", "font": font}
        axes.text(_INDENT, y, title, ha="right", color=DARK_GREY, **style)
        for x, across, text, fill in line:
            left = _INDENT + _MARGIN + x
            if fill:
                axes.add_artist(Rectangle((left, y - 5.5), across, 11, facecolor=fill))
            axes.text(left + across / 2, y, text, ha="center", **style)
    return figure
