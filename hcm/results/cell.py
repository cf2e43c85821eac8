"""A cell: one model's result on one replicate of a study."""

from dataclasses import dataclass, field
from typing import Any, Generic

from typing_extensions import TypeVar

from hcm.core.storage import digest, plain

Result = TypeVar("Result", default=Any)  # a study's TypedDict


@dataclass(kw_only=True)
class Cell(Generic[Result]):
    """One model's result on one replicate of a study."""

    study: str
    protocol: int  # the study's version
    model: str
    settings: dict[str, Any]  # by dotted key
    axes: dict[str, Any]  # where in the study it lies, such as depth, length and graph
    inputs: dict[str, str]  # the SHA-256 of each data file, by path
    # Its "rows" are the cell's rows of the study's CSV.
    result: Result = field(default_factory=dict)  # type: ignore[assignment]
    provenance: dict[str, Any] = field(default_factory=dict)
    label: str = ""  # not stored: the model's name, with the settings that tell it from its peers

    @property
    def slot(self) -> str:
        """Shared by the cells that replace each other when the data or the protocol change."""
        return digest(plain([self.study, self.model, self.settings, self.axes]))

    @property
    def key(self) -> str:
        return digest([self.slot, self.protocol, list(self.inputs.values())])
