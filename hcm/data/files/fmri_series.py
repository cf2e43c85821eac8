"""Region time series, from one array of everybody or from a file or sheet for each person."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hcm.core.errors import InputError
from hcm.data.files.channels import open_array, read_channels
from hcm.data.files.grids import GridReader


@dataclass
class Series:
    """One person's volumes × regions. A region that the scan did not cover is NaN throughout."""

    person: str
    values: np.ndarray
    regions: list[str] | None  # of a table

    def aligned(self, first: "Series") -> np.ndarray:
        """The values, with the regions in the order of the first person's."""
        count = first.values.shape[-1] if first.values.ndim else 0
        if self.values.ndim != 2 or self.values.shape[1] != count:
            raise InputError(f"expected volumes × {count} regions, not {self.values.shape}")
        if not (self.regions and first.regions) or self.regions == first.regions:
            return self.values
        if lacking := [name for name in first.regions if name not in self.regions]:
            raise InputError(f"it lacks the region {lacking[0]!r}")
        return self.values[:, [self.regions.index(name) for name in first.regions]]


def bare(participant: str) -> str:
    """sub-01, 01 and 1 are one person."""
    return re.sub(r"^(sub[-_]?)?0*(?=.)", "", participant.casefold())


def _owner(name: str, source: object, ids: list[str] | None) -> str:
    """The participant whose label is in the name of a file or sheet."""
    tagged = re.search(r"sub-[^\W_]+", name, re.IGNORECASE)
    label = tagged[0] if tagged else name
    if ids is None:
        return label
    matches = [person for person in ids if bare(person) == bare(label)] or [
        person for person in ids if re.search(rf"(?<![^\W_]){re.escape(person)}(?![^\W_])", label)
    ]
    if len(matches) != 1:
        raise InputError(
            f"the name of {source} must hold exactly one participant_id of the participants "
            f"table, such as {ids[0]}"
        )
    return matches[0]


def _unstacked(file: Path, stack: np.ndarray, ids: list[str] | None) -> list[Series]:
    if ids is not None and len(ids) != len(stack):
        raise InputError(
            f"{file} has the shape {stack.shape}, taken for participants × volumes × regions, but "
            f"the participants table has {len(ids)} rows"
        )
    people = ids or [str(i + 1) for i in range(len(stack))]
    return [Series(person, values, None) for person, values in zip(people, stack, strict=True)]


def read_series(files: list[Path], ids: list[str] | None, reader: GridReader) -> list[Series]:
    """`ids` are those of the participants table, if there is one."""
    found = []
    for file in files:
        if file.suffix.lower() == ".npy":
            reader.report_unused(file)
            if (array := open_array(file)).ndim == 3 and len(files) == 1:
                return _unstacked(file, array, ids)
            found.append(Series(_owner(file.stem, file, ids), array, None))
            continue
        for table in (tables := reader.tables(file)):
            person = _owner(table.sheet.name if len(tables) > 1 else file.stem, table.source, ids)
            found.append(Series(person, *read_channels(table, reader.columns, may_be_empty=True)))
    return found
