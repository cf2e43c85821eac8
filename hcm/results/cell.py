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
    track: str | None = None  # None in a study without tracks
    adaptation: str | None = None  # how the model learned as it read, in the adaptive track
    parts: dict[str, Part] = field(default_factory=dict)  # by config group
    places: dict[str, str] = field(default_factory=dict)  # the settings that name files, absolute
    listed: list[str] | None = None  # the files that lay in those places
    data: str | None = None  # a hash of what a user's source gave, if it names no inputs
    # The SHA-256 of the user's own modules, and of the model's files. None if it was not recorded.
    code: dict[str, str] | None = None
    uses: dict[str, str] = field(default_factory=dict)  # versions of the libraries and other models
    # Its "rows" are the cell's rows of the study's CSV.
    result: Result = field(default_factory=dict)  # type: ignore[assignment]
    provenance: dict[str, Any] = field(default_factory=dict)
    # The rest is not stored.
    key: str = ""  # the name of its file
    label: str = ""  # the model's name, with what tells it from its peers
    stale: bool = False  # a file of its data or its code has changed since

    @property
    def seed(self) -> int:
        """The command's `seed`. Cells that differ in it alone are replicates."""
        return self.settings.get("seed", 0)

    def version(self, group: str) -> int:
        """The version of the "model" or of the "data" that made it."""
        return self.parts[group].version if group in self.parts else 1
