"""What `data=grid` names: an animation, a folder of images, a .npy file or a table, as frames."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from hcm.core.errors import InputError, as_list, check_choice, check_float, check_int
from hcm.data.catalogue.public import fetch
from hcm.data.files import images
from hcm.data.files.cells import range_ends
from hcm.data.files.channels import open_array, read_channels
from hcm.data.files.discretise import MAX_PALETTE, Bands, Palette, Scale, check_varying
from hcm.data.files.recipe import Recipe, changed_options
from hcm.data.files.remarks import gathering_remarks, warn
from hcm.data.files.tables import DataTable, TableReader, only_table
from hcm.data.files.text import File, fingerprints
from hcm.grid.frames import as_frames, as_numbers, check_size, describe

RULES = ("auto", "zscore", "quantile", "none")
FEW_VALUES = 64  # whole numbers with no more different values than this are taken for discrete
SHORT_GIF, SHOWINGS = 100, 100
_OF_TABLES = ("columns", "encoding", "delimiter", "header", "sheet")
log = logging.getLogger(__name__)


@dataclass
class Coding:
    """What was measured on a file to make it discrete. Another file can be coded the same way."""

    rule: str  # "colours", "zscore", "quantile" or "none"
    measures: dict[str, np.ndarray] = field(default_factory=dict)  # of a Palette, Scale or Bands
    channels: list[str] | None = None
    brightness: tuple[float, float] = (0, 255)  # the levels of black and of white

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> Self:
        measures = {name: np.array(values) for name, values in stored["measures"].items()}
        return cls(stored["rule"], measures, stored["channels"], tuple(stored["brightness"]))


@dataclass
class Grid:
    """Discrete frames, and what their numbers stand for."""

    frames: np.ndarray
    rule: str  # how they were made discrete, in words
    coding: Coding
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
            "points are 0"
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

    def tables(self, file: File) -> list[DataTable]:
        return self.table_reader.tables(file, range_ends(self.columns), "numbers")

    def report_unused(self, path: Path) -> None:
        """Warn of the options of tables that are set for a file that is none."""
        for name, value in ({"columns": self.columns} | asdict(self.table_reader)).items():
            if value is not None:
                warn(path, f"data.{name} was not used: it applies to tables")

    def read(self, path: Path, like: Coding | None = None) -> Grid:
        """With `like`, colours and measurements get the values that they had in another file."""
        if not path.exists():
            raise InputError(f"{path} does not exist")
        if path.suffix.lower() in (".mp4", ".avi", ".mov", ".mkv", ".webm", ".npz", ".mat"):
            raise InputError(f"{path}: save it as a GIF, a folder of images, .npy or a table")
        original, names = None, None
        if path.is_dir() or path.suffix.lower() in images.SUFFIXES:
            self.report_unused(path)
            values, original = images.read_pixels(path, size=self.size)
        elif path.suffix.lower() == ".npy":
            self.report_unused(path)
            values = open_array(path)
        else:
            file = File(path, self.table_reader.encoding)
            values, names = read_channels(only_table(self.tables(file), file), self.columns)
        try:
            if original is not None:
                return self._images(values, original, like)
            return self._array(values, names, like)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error

    def _images(self, pixels: np.ndarray, original: tuple[int, ...], like: Coding | None) -> Grid:
        if pixels.ndim == 4:
            return self._pictures(pixels, original, (0, 255), like)
        levels = like.brightness if like else (float(pixels.min()), float(pixels.max()))
        return self._pictures(images.grey_pixels(pixels, *levels), original, levels, like)

    def _array(self, values: np.ndarray, names: list[str] | None, like: Coding | None) -> Grid:
        if not (values.ndim == 4 and values.shape[3] in (3, 4)):
            if values.ndim == 4 and values.shape[3] == 1:
                values = values[..., 0]
            values = as_numbers(values[:, None] if values.ndim == 1 else values)
            may_be_grey = (self.rule, values.ndim, values.dtype) == ("auto", 3, np.uint8)
            if not may_be_grey or (like.rule != "colours" if like else values.max() <= FEW_VALUES):
                return self.discretise(values, names, like)
            values = values[..., None].repeat(3, 3)
        check_size(values.shape[:3])
        dark_bytes = like is not None and like.brightness[1] > 1 and values.dtype == np.uint8
        white = 1 if values.max() <= 1 and not dark_bytes else 255
        pixels = images.colour_pixels(values, white, size=self.size)
        return self._pictures(pixels, values.shape[1:3], (0, white), like)

    def discretise(
        self, values: np.ndarray, names: list[str] | None, like: Coding | None = None
    ) -> Grid:
        """Apply the rule to finite numbers."""
        coding = like or self._measure(values, names)
        if like is not None:
            values, names = _same_channels(values, names, like)
        if coding.rule == "none":
            frames, rule = as_frames(values), "values as they are"
        elif coding.rule == "zscore":
            frames = Scale(**coding.measures).apply(values, self.step)
            rule = f"z-scores over time, rounded to steps of {self.step:g}"
        else:
            frames = Bands(**coding.measures).apply(values)
            rule = f"{len(coding.measures['edges']) + 1} equally common bands, 0 at the median"
        return Grid(
            frames,
            f"{rule}, on the given scale" if like and coding.measures else rule,
            coding,
            names,
        )

    def _measure(self, values: np.ndarray, names: list[str] | None) -> Coding:
        """The rule "auto" keeps whole numbers with few values, and otherwise takes z-scores."""
        rule = self.rule
        if rule == "auto":
            different = np.unique(values).astype(float)
            discrete = len(different) <= FEW_VALUES and (different == np.rint(different)).all()
            rule = "none" if discrete else "zscore"
        if rule == "none":
            return Coding(rule, {}, names)
        if self.constant == "refuse":
            check_varying(values, names)
        measured = Scale.of(values) if rule == "zscore" else Bands.of(values, self.levels)
        return Coding(rule, vars(measured), names)

    def _pictures(
        self,
        pixels: np.ndarray,
        original: tuple[int, ...],
        brightness: tuple[float, float],
        like: Coding | None,
    ) -> Grid:
        if like is not None and like.rule != "colours":
            raise InputError("it holds pictures, and cannot be coded like a file of numbers")
        palette = Palette(**like.measures) if like else Palette.of(pixels, self.palette)
        frames, colours, found = palette.apply(pixels)
        rule = f"shrunk from {describe(original)}; " if original != frames.shape[1:] else ""
        rule += f"{found:,} colours"
        if found > len(colours):
            rule += f" reduced to {len(colours)}"
        rule += ", numbered by the given palette" if like else ", of which the commonest is 0"
        coding = like or Coding("colours", vars(palette), brightness=brightness)
        return Grid(frames, rule, coding, colours=colours)


def _same_channels(
    values: np.ndarray, names: list[str] | None, like: Coding
) -> tuple[np.ndarray, list[str] | None]:
    """The channels that `like` was measured on: by name, or in order if no name is the same."""
    if like.rule == "colours":
        raise InputError("it holds numbers, and cannot be coded like a file of pictures")
    if names and like.channels and names != like.channels and set(names) & set(like.channels):
        if lacking := [name for name in like.channels if name not in names]:
            raise InputError(f"it lacks the channel {lacking[0]!r}, which the other file has")
        values, names = values[:, [names.index(name) for name in like.channels]], like.channels
    measured = like.measures.get("mean", like.measures.get("edges", values)[0])
    if measured.shape != values.shape[1:]:
        raise InputError(
            f"a frame has {describe(values.shape[1:])} points, but {describe(measured.shape)} in "
            "the other file"
        )
    return values, names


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
        like: str | Coding | None = None,
        **reader: Any,
    ) -> None:
        self.is_squid = path is None
        self.path = fetch("squid/octo_25.gif") if path is None else Path(str(path)).expanduser()
        self.holdout = check_float("data.holdout", holdout, 0, 1, ends="[)")
        self.like = None if isinstance(like, Coding | None) else Path(str(like)).expanduser()
        grids, coding = GridReader(**reader), like if isinstance(like, Coding) else None
        with gathering_remarks() as remarks:
            self.grid = grids.read(self.path, grids.read(self.like).coding if self.like else coding)
        self.recipe = Recipe(
            source="GridData",
            options=changed_options(GridReader, reader),
            coding=asdict(self.grid.coding),
        )
        count, *shape = self.grid.frames.shape
        if repeat == "auto":
            repeat = SHOWINGS if self.path.suffix.lower() == ".gif" and count <= SHORT_GIF else 1
        self.repeat = check_int("data.repeat, unless auto,", repeat, 1)
        check_size((self.repeat * count, *shape))
        played = [f"played {self.repeat:,} times"] if self.repeat > 1 else []
        self.summary = "; ".join([self.grid.summary(), *played, *remarks.notes])
        log.info("Read %s: %s", self.path, self.summary)
        self.summary = "; ".join([self.summary, *remarks.warnings])

    @classmethod
    def inherited(cls, recipe: Recipe, own: dict[str, Any]) -> dict[str, Any]:
        """The options that a checkpoint's `recipe` adds to the user's `own`."""
        options = dict(recipe.options)
        path = Path(str(own.get("path"))).expanduser()
        if path.is_dir() or path.suffix.lower() in (".npy", *images.SUFFIXES):
            options = {name: value for name, value in options.items() if name not in _OF_TABLES}
        given = {name: own[name] for name in ("rule", "levels", "palette") if name in own}
        then, now = GridReader(**options), GridReader(**options | given)
        coding = Coding.restored(recipe.coding or {})
        same_rule = now.rule in (then.rule, coding.rule)
        if same_rule and (now.levels, now.palette) == (then.levels, then.palette):
            options["like"] = coding
        return options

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
