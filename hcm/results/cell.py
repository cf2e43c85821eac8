"""A cell: one model's result on one replicate of a study."""

from dataclasses import dataclass, field
from typing import Any, Generic

from typing_extensions import TypeVar

from hcm.results.parts import Part

Result = TypeVar("Result", default=Any)  # a study's TypedDict


@dataclass(kw_only=True)
class Cell(Generic[Result]):
    study: str
    protocol: int  # the study's version
    model: str
    settings: dict[str, Any]  # by dotted key, as they were given
    axes: dict[str, Any]  # where in the study it lies, such as depth, length and graph
    inputs: dict[str, str]  # the SHA-256 of each data file, by path
    parts: dict[str, Part] = field(default_factory=dict)  # by config group
    places: dict[str, str] = field(default_factory=dict)  # the settings that name files, absolute
    listed: list[str] | None = None  # the files that lay in those places
    # Its "rows" are the cell's rows of the study's CSV.
    result: Result = field(default_factory=dict)  # type: ignore[assignment]
    provenance: dict[str, Any] = field(default_factory=dict)
    # The last two are not stored.
    key: str = ""  # the name of its file
    label: str = ""  # the model's name, with what tells it from its peers

    def version(self, group: str) -> int:
        """The version of the "model" or of the "data" that made it."""
        return self.parts[group].version if group in self.parts else 1
