"""What `data=file` names: a user's sequences, of which the end is held out."""

import logging
from collections.abc import Iterator
from typing import Any

import numpy as np

from hcm.core.alphabet import Symbol
from hcm.core.errors import InputError, check_flag, check_float
from hcm.data.files.doubts import doubt
from hcm.data.files.recipe import Recipe, changed_options
from hcm.data.files.sequences import SequenceReader
from hcm.data.source import Sequences, Source, Split, hold_out
from hcm.stats.copies import originals

_JOIN = "data.unit=tokens data.join_lines=true"
log = logging.getLogger(__name__)


class FileData(Source):
    """A user's files. The options are the keys of conf/data/file.yaml."""

    paths = ("path",)
    forwards_to = SequenceReader

    def __init__(
        self,
        *,
        path: str | None,
        holdout: float = 0.2,
        keep_copies: bool = False,
        empty: Symbol | None = None,
        **reader: Any,
    ) -> None:
        if path is None:
            raise InputError("data=file needs a file: add data.path=FILE")
        self.holdout = check_float("data.holdout", holdout, 0, 1, ends="[)")
        self.keep_copies = check_flag("data.keep_copies", keep_copies)
        self.reading = SequenceReader(**reader).read(str(path))
        self.recipe = Recipe(source="FileData", options=changed_options(SequenceReader, reader))
        log.info("Read %s: %s", path, self.reading.summary(warnings=False))
        if max(map(len, self.reading.sequences)) == 1:
            raise InputError(
                f"{path} has no sequence of two symbols or more"
                + (f": with a symbol per line, add {_JOIN}" if self._lines() else "")
            )
        if empty is not None and not {empty, str(empty)} & set(self.reading.alphabet()):
            doubt(path, f"no symbol is {empty!r}, which data.empty names")

    def _lines(self) -> bool:
        return len(self.reading.sequences) > 1 and bool(
            self.reading.kinds & {"characters", "tokens"}
        )

    @classmethod
    def inherited(cls, recipe: Recipe, own: dict[str, Any]) -> dict[str, Any]:
        return recipe.options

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
            note = f"{copies:,} sequences are copies of others, and are neither learned nor scored"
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
