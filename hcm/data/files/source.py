"""What `data=file` names: a user's sequences, of which the end is held out."""

import logging
from collections.abc import Iterator
from typing import Any

from hcm.core.alphabet import Symbol
from hcm.core.errors import InputError, check_float
from hcm.data.files.doubts import doubt
from hcm.data.files.sequences import SequenceReader
from hcm.data.source import Sequences, Source, Split, hold_out

_JOIN = "data.unit=tokens data.join_lines=true"
log = logging.getLogger(__name__)


class FileData(Source):
    """A user's files. The options are the keys of conf/data/file.yaml."""

    paths = ("path",)
    forwards_to = SequenceReader

    def __init__(
        self, *, path: str | None, holdout: float = 0.2, empty: Symbol | None = None, **reader: Any
    ) -> None:
        if path is None:
            raise InputError("data=file needs a file: add data.path=FILE")
        self.holdout = check_float("data.holdout", holdout, 0, 1, ends="[)")
        self.reading = SequenceReader(**reader).read(str(path))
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

    def inputs(self) -> dict[str, str]:
        return self.reading.inputs

    def split(self, axes: dict[str, Any], seed: int) -> Split:
        """The end is held out. The alphabet is the whole file's, so that all can be scored."""
        train, alphabet = self.reading.sequences, self.reading.alphabet()
        test: Sequences = []
        if self.holdout:
            train, test = hold_out(train, self.holdout)
        return Split(axes=axes, train=train, test=test, alphabet=alphabet, reading=self.reading)

    def unseen(self, seed: int) -> Iterator[Split]:
        """Data to score a model on that was fitted elsewhere: the whole file."""
        everything, alphabet = self.reading.sequences, self.reading.alphabet()
        yield Split(axes={}, train=[], test=everything, alphabet=alphabet, reading=self.reading)
