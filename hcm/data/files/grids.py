"""What `data=grid` names: an animation, a folder of images, a .npy file or a table, as frames."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hcm.core.errors import InputError, check_choice, check_float, check_int
from hcm.data.catalogue.public import fetch
from hcm.data.files import images
from hcm.data.files.cells import as_list
from hcm.data.files.channels import open_array, read_channels
from hcm.data.files.columns import range_ends
from hcm.data.files.discretise import (
    MAX_PALETTE,
    numbered_like,
    palette_indices,
    quantile_levels,
    rounded_z_scores,
)
from hcm.data.files.doubts import doubt, gathering_doubts
from hcm.data.files.tables import Table, TableReader, first_of
from hcm.data.files.text import fingerprints
from hcm.grid.frames import as_frames, as_numbers, check_size, describe

RULES = ("auto", "zscore", "quantile", "none")
FEW_VALUES = 64  # whole numbers with no more different values than this are taken for discrete
SHORT_GIF, SHOWINGS = 100, 100
log = logging.getLogger(__name__)


@dataclass
class Grid:
    """Discrete frames, and what their numbers stand for."""

    frames: np.ndarray
    rule: str  # how they were made discrete, in words
    channels: list[str] | None = None
    colours: np.ndarray | None = None  # RGBA bytes, for each value

    def summary(self) -> str:
        count, *shape = self.frames.shape
        names = self.channels or []
        shown = [*names[:4], "..."] if len(names) > 4 else names
        listed = f" ({', '.join(shown)})" if names else ""
        return (
            f"{count:,} frames of {describe(tuple(shape))} "
            f"{'pixels' if len(shape) == 2 else 'channels'}{listed}; {self.rule}; "
            f"{len(np.unique(self.frames)):,} values, and {np.mean(self.frames == 0):.0%} of the "
            "cells are 0"
        )


class GridReader:
    """The options are the keys of conf/data/grid.yaml."""

    def __init__(
        self,
        *,
        rule: str = "auto",
        step: float = 1.0,
        levels: int = 3,
        constant: str = "refuse",
        palette: int = 32,
        size: int | None = 64,
        columns: Any = None,
        encoding: str | None = None,
        delimiter: str | None = None,
        header: int | Sequence[int] | None = None,
        sheet: str | int | None = None,
    ) -> None:
        self.rule = check_choice("data.rule", "none" if rule is None else rule, RULES)
        self.step = check_float("data.step", step, 0.01)
        self.levels = check_int("data.levels", levels, 2, 256)
        self.constant = check_choice("data.constant", constant, ("refuse", "empty"))
        self.palette = check_int("data.palette", palette, 2, MAX_PALETTE)
        self.size = None if size is None else check_int("data.size", size, 1)
        self.columns = list(map(str, as_list(columns))) or None
        self.table_reader = TableReader(
            encoding=encoding, delimiter=delimiter, header=header, sheet=sheet
        )

    def tables(self, path: Path) -> list[Table]:
        return self.table_reader.tables(path, range_ends(self.columns), "numbers")

    def report_unused(self, path: Path) -> None:
        """Warn of the options of tables that are set for a file that is none."""
        for name, value in ({"columns": self.columns} | asdict(self.table_reader)).items():
            if value is not None:
                doubt(path, f"data.{name} was not used: it applies to tables")

    def read(self, path: Path, like: Path | None = None) -> Grid:
        """With `like`, colours get the numbers that they have in that file."""
        grid = self._read(path)
        if like is None:
            return grid
        known = self._read(like).colours
        if known is None or grid.colours is None:
            raise InputError(f"data.like numbers colours: both {path} and {like} must be pictures")
        numbers, colours = numbered_like(grid.colours, known, palette=self.palette)
        rule = f"{len(grid.colours):,} colours, numbered as in {like.name}"
        return Grid(numbers[grid.frames], rule, colours=colours)

    def _read(self, path: Path) -> Grid:
        if not path.exists():
            raise InputError(f"{path} does not exist")
        if path.is_dir() or path.suffix.lower() in images.SUFFIXES:
            self.report_unused(path)
            return self._pictures(*images.read_pixels(path, size=self.size))
        if path.suffix.lower() in (".mp4", ".avi", ".mov", ".mkv", ".webm", ".npz", ".mat"):
            raise InputError(f"{path}: save it as a GIF, a folder of images, .npy or a table")
        if path.suffix.lower() == ".npy":
            self.report_unused(path)
            values, names = open_array(path), None
        else:
            values, names = read_channels(first_of(self.tables(path)), self.columns)
        try:
            return self._array(values, names)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error

    def _array(self, values: np.ndarray, names: list[str] | None) -> Grid:
        if values.ndim == 4 and values.shape[3] in (3, 4):
            return self._pictures(images.colour_pixels(values, size=self.size), values.shape[1:3])
        if values.ndim == 4 and values.shape[3] == 1:
            values = values[..., 0]
        values = as_numbers(values[:, None] if values.ndim == 1 else values)
        bytes_of_images = (self.rule, values.ndim, values.dtype) == ("auto", 3, np.uint8)
        if bytes_of_images and values.max() > FEW_VALUES:  # shades of grey, and not labels
            pixels = images.colour_pixels(values[..., None].repeat(3, 3), size=self.size)
            return self._pictures(pixels, values.shape[1:])
        return self.discretise(values, names)

    def discretise(self, values: np.ndarray, names: list[str] | None) -> Grid:
        """Apply the rule to finite numbers. "auto" keeps whole numbers with few values."""
        rule = self.rule
        if rule == "auto":
            different = np.unique(values).astype(float)
            discrete = len(different) <= FEW_VALUES and (different == np.rint(different)).all()
            rule = "none" if discrete else "zscore"
        if rule == "none":
            return Grid(as_frames(values), "values as they are", names)
        if rule == "zscore":
            frames = rounded_z_scores(values, step=self.step, constant=self.constant, names=names)
            return Grid(frames, f"z-scores over time, rounded to steps of {self.step:g}", names)
        frames = quantile_levels(values, levels=self.levels, constant=self.constant, names=names)
        return Grid(frames, f"{self.levels} equally common bands, 0 at the median", names)

    def _pictures(self, pixels: np.ndarray, original: tuple[int, ...]) -> Grid:
        frames, colours, found = palette_indices(pixels, palette=self.palette)
        rule = f"shrunk from {describe(original)}; " if original != frames.shape[1:] else ""
        rule += f"{found:,} colours"
        if found > len(colours):
            rule += f" reduced to {len(colours)}"
        return Grid(frames, f"{rule}, of which the commonest is 0", colours=colours)


class GridData:
    """A user's frames, or the paper's squid. The options are the keys of conf/data/grid.yaml."""

    paths = ("path", "like")
    forwards_to = GridReader

    def __init__(
        self,
        *,
        path: str | None = None,
        repeat: int | str = "auto",
        holdout: float = 0.2,
        like: str | None = None,
        **reader: Any,
    ) -> None:
        self.is_squid = path is None
        self.path = fetch("squid/octo_25.gif") if path is None else Path(str(path)).expanduser()
        self.holdout = check_float("data.holdout", holdout, 0, 1, ends="[)")
        self.like = None if like is None else Path(str(like)).expanduser()
        with gathering_doubts() as doubts:
            self.grid = GridReader(**reader).read(self.path, self.like)
        count, *shape = self.grid.frames.shape
        if repeat == "auto":
            repeat = SHOWINGS if self.path.suffix.lower() == ".gif" and count <= SHORT_GIF else 1
        self.repeat = check_int("data.repeat, unless auto,", repeat, 1)
        check_size((self.repeat * count, *shape))
        played = [f"played {self.repeat:,} times"] if self.repeat > 1 else []
        self.summary = "; ".join([self.grid.summary(), *played])
        log.info("Read %s: %s", self.path, self.summary)
        self.summary = "; ".join([self.summary, *doubts])

    def inputs(self) -> dict[str, str]:
        files = []
        for path in filter(None, [self.path, self.like]):
            files += images.visible_files(path, images.SUFFIXES) if path.is_dir() else [path]
        return fingerprints(files)

    def frames(self) -> tuple[np.ndarray, np.ndarray]:
        """Those to learn from and those to score: further showings of a loop, or else the end."""
        frames = self.grid.frames
        if self.repeat > 1:
            further = int(np.ceil(self.holdout * self.repeat))
            showing = np.arange(len(frames))
            return frames[np.tile(showing, self.repeat)], frames[np.tile(showing, further)]
        cut = max(1, round((1 - self.holdout) * len(frames)))
        return frames[:cut], frames[cut:]
