"""What a section of the report is made of. Text is escaped when the page is written."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure as Drawing

from hcm.results.cell import Cell

MODEL_COLUMNS = ("model", "against", "minus", "better", "learner", "method")


@dataclass
class Heading:
    text: str


@dataclass
class Answer:
    """What a section found, in a sentence or two. It comes first."""

    text: str


@dataclass
class Text:
    text: str


@dataclass
class Table:
    """The page shows the first `shown` rows. `csv` names a file that gets all of them.

    With `latex`, it is also written as NAME.tex. Every ranking should be. The page and LaTeX
    give the labels in `MODEL_COLUMNS` their readable names, and the CSV file keeps the labels.
    """

    name: str  # its key in wandb
    frame: pd.DataFrame
    caption: str = ""
    csv: str | None = None
    shown: int = 60
    latex: bool = False


@dataclass
class Figure:
    name: str  # of its PNG, PDF and SVG files, and its key in wandb
    drawing: Drawing
    caption: str = ""


@dataclass
class Html:
    """Build `markup` with `Markup.format` and `Markup.join`, which escape what they insert."""

    markup: Markup


@dataclass
class File:
    """Written beside the page, which links to it."""

    name: str
    content: bytes
    caption: str = ""


@dataclass
class Points:
    """Numbers for wandb's panels, which the page leaves out. "length" is a point's x, if any."""

    points: list[dict[str, float]]


Block = Answer | Heading | Text | Table | Figure | Html | File | Points


class Sections(Protocol):
    """How to show each study, which the report itself does not know."""

    def order(self, study: str) -> int: ...

    def title(self, study: str, cells: list[Cell]) -> str: ...

    def metric_prefix(self, study: str) -> str: ...

    def blocks_of(self, study: str, cells: list[Cell]) -> Iterator[Block]: ...
