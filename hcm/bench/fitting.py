"""What surrounds a fit: the settings of a network's Trainer, and the checkpoint that is left."""

import pickle
import zipfile
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypedDict

from hcm.core.persistence import Persistent, to_document
from hcm.core.storage import replacing
from hcm.results.parts import construct, flatten

# Options of the Trainer, and Lightning's own callbacks, that watch a fit and change no number.
_ONLY_WATCH = (
    *("default_root_dir", "detect_anomaly", "enable_model_summary", "enable_progress_bar"),
    *("log_every_n_steps", "profiler"),
)
_WATCHERS = ("Monitor", "ProgressBar", "ModelSummary", "ModelCheckpoint")


class Fitted(TypedDict):
    """What `Job.fit` adds to a row."""

    fit_seconds: float
    fit_cpu_seconds: float
    checkpoint: str | None  # its path in the results folder
    validation_bits: float | None  # cells of version 1 lack it


@dataclass(kw_only=True)
class TrainerSettings:
    """What `trainer` and `callbacks` say. They concern networks alone."""

    options: dict[str, Any] = field(default_factory=dict)  # of `lightning.Trainer`
    callbacks: dict[str, partial[Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        """Refuse bad options now: models that need no Trainer, or are stored, would not notice."""
        self.new_callbacks()
        if self.options:
            from hcm.training.run import check_trainer

            check_trainer(self.options)

    def new_callbacks(self) -> list[Any]:
        return list(map(construct, self.callbacks.values()))

    def acting_callbacks(self) -> dict[str, partial[Any]]:
        """Those that can change a network's numbers."""

        def watches(kind: Any) -> bool:
            return kind.__module__.startswith("lightning.") and kind.__name__.endswith(_WATCHERS)

        return {name: each for name, each in self.callbacks.items() if not watches(each.func)}

    def acting(self) -> dict[str, Any]:
        """All that can change a network's numbers, by dotted key."""
        options = {k: v for k, v in self.options.items() if k not in _ONLY_WATCH}
        callbacks = {
            name: {"class": factory.func.__name__, **factory.keywords}
            for name, factory in self.acting_callbacks().items()
        }
        return dict(flatten({"trainer": options, "callbacks": callbacks}))


def write_checkpoint(model: Persistent, path: Path) -> None:
    """Write what `Trainer.save_checkpoint` would for a model without tensors.

    torch's format is a zip archive around a pickle. Writing it here spares a run with a chunk
    learner the seconds that torch and Lightning take to import.
    """
    content = {
        "epoch": 1,
        "global_step": 1,
        "pytorch-lightning_version": version("lightning"),
        "state_dict": {"_extra_state": to_document(model)},
    }
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr("archive/data.pkl", pickle.dumps(content, protocol=2))
        archive.writestr("archive/version", "3\n")


def is_intact(checkpoint: Path) -> bool:
    """A checkpoint is a zip archive, whose checksums show damage without loading torch."""
    try:
        with zipfile.ZipFile(checkpoint) as archive:
            return archive.testzip() is None
    except Exception:  # zipfile raises many kinds for a damaged header
        return False
