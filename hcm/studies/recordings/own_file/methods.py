"""Sentences on a run's own settings, for the methods paragraph that ends a report."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from hcm.report.models import readable
from hcm.report.wording import listed
from hcm.results.cell import Cell

if TYPE_CHECKING:
    from hcm.bench import ReferenceBits

OUTDATED = (
    "These results were stored by an earlier version, whose tests could be misled in ways that "
    "today's are not. Run train.py again before you rely on a verdict."
)
# For each option of the data that changes the symbols: its default, and what another value did.
_READING = {
    "column": (None, "the symbols were those of the column {}"),
    "tier": (None, "the symbols were those of the tier {}"),
    "where": (None, "only rows with {} were kept"),
    "separator": (None, "sequences were parted at {}"),
    "gap": (None, "a pause of over {} s ended a sequence"),
    "fps": (None, "there were {} frames a second"),
    "min_run": (1, "runs of fewer than {} equal labels were left out"),
    "collapse": (False, "each run of one label counted as one symbol"),
    "intervals": (False, "the symbols were the differences between successive values"),
    "unique": (False, "sequences that repeat an earlier one were left out"),
}


def reference_label(cell: Cell, reference: "ReferenceBits") -> str:
    """A model without its chunks is named after the very variant that it belongs to."""
    return reference["model"].replace(f"{cell.model} without", f"{cell.label} without")


def reading_methods(cell: Cell) -> str:
    """How the files became symbols; "" if they were taken as they are."""
    steps = [
        text.format(value)
        for option, (default, text) in _READING.items()
        if (value := cell.settings.get(f"data.{option}", default)) != default
    ]
    return f"In reading the data, {listed(steps)}." if steps else ""


def model_methods(cells: Sequence[Cell]) -> str:
    """The models by their classes, as "RationalHCM (alpha=0.01) and NGram (default settings)"."""

    def described(cell: Cell) -> str:
        if (part := cell.parts.get("model")) is None:
            return readable(cell.label)
        changed = [
            f"{key.removeprefix('model.')}={value}"
            for key, value in cell.settings.items()
            if key.startswith("model.") and key != "model._target_"
            if key not in part.defaults or part.defaults[key] != value
        ]
        return f"{part.name} ({', '.join(changed) or 'default settings'})"

    return listed(dict.fromkeys(map(described, cells)))


def track_methods(cell: Cell) -> str:
    """What the held-out bits mean."""
    scored = "Prediction was scored as the mean surprisal of the held-out symbols, in bits"
    how = {
        "frozen": ", with no learning while a model read them",
        "adaptive": ", while each model also learned from the past of the sequence that it read",
    }
    return f"{scored}{how.get(cell.track or '', '')}."
