"""What `data=file` names: a user's sequences, of which the end is held out."""

import logging
from collections.abc import Iterator
from typing import Any

import numpy as np

from hcm.core.alphabet import Symbol
from hcm.core.errors import InputError, check_flag, check_float
from hcm.data.files.formats import format_of
from hcm.data.files.options import Options
from hcm.data.files.recipe import Recipe, changed_options
from hcm.data.files.remarks import warn
from hcm.data.files.sequences import SequenceReader
from hcm.data.files.text import TABLE_SUFFIXES, fingerprints, open_files
from hcm.data.source import Sequences, Source, Split, hold_out
from hcm.stats.copies import originals

_UNITS = {"characters": "characters", "tokens": "tokens", "lines": "whole"}  # by `Reading.kinds`
_OF_SAVING = ("encoding", "delimiter", "header", "sheet")
log = logging.getLogger(__name__)


class FileData(Source):
    """A user's files. The options are the keys of conf/data/file.yaml."""

    paths = ("path",)
    forwards_to = SequenceReader

    def __init__(
        self,
        *,
        path: Any,
        holdout: float = 0.2,
        keep_copies: bool = False,
        empty: Symbol | None = None,
        **reader: Any,
    ) -> None:
        if path is None:
            raise InputError("data=file needs a file: add data.path=FILE")
        self.holdout = check_float("data.holdout", holdout, 0, 1, ends="[)")
        self.keep_copies = check_flag("data.keep_copies", keep_copies)
        files = open_files(path)
        name = path if files[0].frame is None else files[0]
        inputs = fingerprints([file.path for file in files if file.frame is None])
        self.reading = SequenceReader(**reader).read(path)
        self.reading.inputs = inputs
        options = changed_options(SequenceReader, reader)
        for kind in self.reading.kinds & set(_UNITS):  # a new file may be too short to tell
            options.setdefault("unit", _UNITS[kind])
        self.recipe = Recipe(source="FileData", options=options, suffix=files[0].suffix)
        log.info("Read %s: %s", name, self.reading.summary(warnings=False))
        if max(map(len, self.reading.sequences)) == 1:
            raise InputError(
                f"{name} has no sequence of two symbols or more"
                + (": with a symbol per line, set data.unit=whole" if self._lines() else "")
            )
        if empty is not None and not {empty, str(empty)} & set(self.reading.alphabet()):
            warn(name, f"no symbol is {empty!r}, which data.empty names")

    def _lines(self) -> bool:
        return len(self.reading.sequences) > 1 and bool(
            self.reading.kinds & {"characters", "tokens"}
        )

    @classmethod
    def inherited(cls, recipe: Recipe, own: dict[str, Any]) -> dict[str, Any]:
        """The options that a checkpoint's `recipe` adds to the user's `own`.

        A file of another type gets only those that apply to it: a text has no `column`.
        """
        if own.get("path") is None:
            return {}
        file = open_files(own["path"], own.get("encoding"))[0]
        is_table = file.suffix in TABLE_SUFFIXES
        same_kind = "format" not in own and ("column" in recipe.options or "column" not in own)
        if same_kind and file.suffix == recipe.suffix:
            return recipe.options
        options = {name: value for name, value in recipe.options.items() if name not in _OF_SAVING}
        if "format" not in own and is_table and recipe.options.keys() & {"column", "columns"}:
            return options
        format = format_of(file, Options(**changed_options(Options, own)))
        dropped = ("format", "unit") if format.name == "table" else ("format",)
        return {n: value for n, value in options.items() if format.takes(n) and n not in dropped}

    def inputs(self) -> dict[str, str]:
        return self.reading.inputs

    def split(self, axes: dict[str, Any], seed: int) -> Split:
        """The end is held out. The alphabet is the whole file's, so that all can be scored.

        Of a sequence and its copies only the first is used, as a model that was tested on a copy
        of its training data would be rewarded for memorising them.
        """
        reading = self.reading.select(range(len(self.reading)))
        train, test = list(reading), Sequences()
        if not self.keep_copies:
            train = [reading[i] for i in np.unique(originals(reading))]
        if copies := len(reading) - len(train):
            some = f"{copies:,} sequences are copies of others, and are"
            one = "1 sequence is a copy of another, and is"
            note = f"{one if copies == 1 else some} neither learned nor scored"
            reading.notes.append(note)
            log.info("%s (data.keep_copies=true uses them)", note)
        if self.holdout:
            train, test = hold_out(train, self.holdout)
        return Split(
            axes=axes, train=train, test=test, alphabet=reading.alphabet(), reading=reading
        )

    def unseen(self, seed: int) -> Iterator[Split]:
        """Data to score a model on that was fitted elsewhere: the whole file."""
        everything, alphabet = self.reading.sequences, self.reading.alphabet()
        yield Split(axes={}, train=[], test=everything, alphabet=alphabet, reading=self.reading)


def training_lengths(split: Split) -> list[int]:
    """For each sequence of `split.reading`: how many symbols, from its start, are not held out.

    A copy that the split left out lies on the same side as its original.
    """
    assert split.reading is not None
    lengths, own = np.array(list(map(len, split.reading))), np.arange(len(split.reading))
    trained, held = (sum(map(len, part)) for part in (split.train, split.test))
    first = originals(split.reading) if trained + held < lengths.sum() else own
    used = np.where(first == own, lengths, 0)
    return np.clip(trained - (np.cumsum(used) - used), 0, lengths)[first].tolist()
