"""What `data=NAME` names: a data set of the catalogue, with its fixed split."""

from typing import Any

from hcm.core.errors import InputError, check_choice, check_int
from hcm.core.storage import digest
from hcm.data.catalogue.entries import ENTRIES, ORIGINS
from hcm.data.catalogue.formats import Segmented, Types
from hcm.data.catalogue.public import fetch, fetch_all
from hcm.data.files.reading import Reading
from hcm.data.source import Sequences, Source, Split


class PublicData(Source):
    """The test is the last of the recordings, or the end of the only one."""

    def __init__(self, *, name: str) -> None:
        self.name = check_choice("the data set", name, ENTRIES)
        self.entry = entry = ENTRIES[name]
        self.holdout = entry.holdout
        recordings = entry.read(*fetch_all(name))
        self.reading = Reading(
            sequences=map(list, recordings.values()), names=list(recordings), kinds={entry.about}
        )
        if entry.one_subject:
            self.reading.subjects = [name] * len(self.reading)

    def inputs(self) -> dict[str, str]:
        """The pins and the reader's version, which are the same wherever the files lie."""
        return {f"data={self.name}": digest([self.entry.sha256, self.entry.version])}

    def split(self, axes: dict[str, Any], seed: int) -> Split:
        """The alphabet includes the test's symbols, so that every model can score all of them."""
        sequences = self.reading.sequences
        if len(sequences) == 1:
            cut = round(len(sequences[0]) * (1 - self.holdout))
            train, test = [sequences[0][:cut]], [sequences[0][cut:]]
        else:
            cut = min(round(len(sequences) * (1 - self.holdout)), len(sequences) - 1)
            train, test = sequences[:cut], sequences[cut:]
        return Split(axes=axes, train=train, test=test, reading=self.reading)


def revision(name: str) -> dict[str, str]:
    """The inputs of a cell that reads this data set itself: a new version makes it stale."""
    version = ORIGINS[name].version
    return {f"data={name}": digest(version)} if version > 1 else {}


def known_units(name: str) -> Segmented:
    """A whole data set, cut into the words or phrases that its authors marked."""
    read = ORIGINS[name].units
    if read is None:
        raise InputError(f"data={name} has no known units")
    return read(*fetch_all(name))


def known_types(name: str) -> Types | None:
    """The type of each of the `known_units`, if the data set gives types."""
    origin = ORIGINS[name]
    if origin.types is None:
        return None
    return origin.types(*fetch_all(name), *map(fetch, origin.types_from))


def first_symbols(sequences: Sequences, count: int) -> Sequences:
    kept = []
    for seq in sequences:
        if count > 0:
            kept.append(seq[:count])
        count -= len(seq)
    return kept


def last_symbols(sequences: Sequences, count: int) -> Sequences:
    backwards = first_symbols([seq[::-1] for seq in reversed(sequences)], count)
    return [seq[::-1] for seq in reversed(backwards)]


def capped(split: Split, symbols: int | None) -> Split:
    """The last `symbols` of training, and the first half as many of the test."""
    if symbols is None:
        return split
    symbols = check_int("symbols", symbols, 2)
    return Split(
        train=last_symbols(split.train, symbols),
        test=first_symbols(split.test, symbols // 2),
        alphabet=() if split.truth is None else split.alphabet,
        truth=split.truth,
    )


def load(name: str, *, symbols: int | None = None) -> Split:
    """A public data set's `train`, `test` and `alphabet`. It is downloaded at the first call.

    `symbols` caps its size as `experiment=suite` does.
    """
    return capped(PublicData(name=name).split({}, seed=0), symbols)
