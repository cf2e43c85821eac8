"""When two cells are the same work, and when one takes the place of the other.

Module paths, the spelling of a file's path, and options at their defaults make no difference.
"""

from collections.abc import Sequence
from itertools import takewhile
from pathlib import PurePath
from typing import Any

from hcm.core.storage import digest, plain
from hcm.results.cell import Cell
from hcm.results.parts import current_version

_KEY_LENGTH = 20


def canonical(value: Any) -> str:
    """A hash under which 1 and 1.0 are the same."""

    def whole(item: Any) -> Any:
        if isinstance(item, dict):
            return {key: whole(each) for key, each in item.items()}
        if isinstance(item, list):
            return list(map(whole, item))
        return int(item) if isinstance(item, float) and item.is_integer() else item

    return digest(whole(plain(value)))


def content(cell: Cell) -> list[tuple[str, str]]:
    """The hash of each data file, and its name within the folder that holds them all."""
    levels = zip(*(PurePath(path).parent.parts for path in cell.inputs), strict=False)
    folder = list(takewhile(lambda names: len(set(names)) == 1, levels))
    return [
        ("/".join(PurePath(path).parts[len(folder) :]), sha256)
        for path, sha256 in cell.inputs.items()
    ]


class CommonTerms:
    """Puts the settings of cells from different releases into the same terms.

    A cell from before an option was added gets its default from the cells that know the option.
    """

    def __init__(self, cells: Sequence[Cell]) -> None:
        self._names: dict[str, str] = {}
        self._defaults: dict[str, dict[str, Any]] = {}
        self._newest: dict[str, int] = {}
        for cell in sorted(cells, key=lambda each: each.provenance.get("finished", "")):
            for group, part in cell.parts.items():
                if part.name != (target := cell.settings[f"{group}._target_"]):
                    self._names[target] = part.name
                self._defaults[part.name] = part.defaults | self._defaults.get(part.name, {})
        for cell in cells:
            for group, part in cell.parts.items():
                name = self.name(cell, group)
                self._newest[name] = max(self._newest.get(name, 1), part.version)

    def name(self, cell: Cell, group: str) -> str:
        name = cell.parts[group].name
        return self._names.get(name, name)

    def settings(self, cell: Cell) -> dict[str, Any]:
        """Every option's value, with stable names for targets and absolute paths for files."""
        names = {f"{group}._target_": self.name(cell, group) for group in cell.parts}
        settings = cell.settings | names | cell.places
        for group, part in cell.parts.items():
            defaults = self._defaults.get(self.name(cell, group), {}) | part.defaults
            for key, value in defaults.items():
                if not any(given.startswith(f"{key}.") for given in cell.settings):
                    settings.setdefault(key, value)
        return settings

    def is_older(self, cell: Cell, group: str) -> bool:
        """Whether this release, or another cell, has a later version of the model or the data."""
        if group not in cell.parts:
            return False
        name = self.name(cell, group)
        return cell.version(group) < max(current_version(name), self._newest.get(name, 1))

    def slot(self, cell: Cell) -> str:
        """Shared by the cells that replace each other when a data file or a version changes."""
        return canonical([cell.study, cell.model, self.settings(cell), cell.axes, cell.track])

    def work(self, cell: Cell, *, defaults: bool = True) -> str:
        """A hash of all that determines the cell's numbers, but for its seed."""
        settings = self.settings(cell) | {"seed": None}
        if cell.inputs:
            settings |= dict.fromkeys(cell.places, "the inputs")
        if not defaults:
            for part in cell.parts.values():
                for key, value in part.defaults.items():
                    if key in settings and canonical(settings[key]) == canonical(value):
                        del settings[key]
        versions = [cell.protocol, cell.version("model"), cell.version("data")]
        place = [cell.study, cell.model, cell.axes, cell.track]
        code = [sorted((cell.code or {}).values()), cell.uses]
        return canonical([place, settings, versions, content(cell), cell.data, code])


def key_for_any_seed(cell: Cell, *, defaults: bool = False) -> str:
    """How the key starts, of this cell and of those that differ from it only in their seed."""
    return CommonTerms([cell]).work(cell, defaults=defaults)[:_KEY_LENGTH]


def keys(cell: Cell) -> list[str]:
    """The name of the cell's file, and a second one in case a default has changed since."""
    return [f"{key_for_any_seed(cell, defaults=each)}-{cell.seed}" for each in (False, True)]


def same_work(one: Cell, other: Cell) -> bool:
    """Whether they are the same, but perhaps for their seeds."""
    terms = CommonTerms([one, other])
    return terms.work(one) == terms.work(other)
