"""How a job's fits reach Lightning: the Trainer's options, callbacks, the logger and resuming."""

import zipfile
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from hcm.bench.compiling import compile_time
from hcm.bench.logbook import Logbook
from hcm.bench.options import construct
from hcm.results.parts import flatten

# Options of the Trainer, and callbacks, that watch a fit and change no number.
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
class Fitter:
    """Runs each fit of a job in a Trainer of its own."""

    options: dict[str, Any] = field(default_factory=dict)  # of `lightning.Trainer`
    callbacks: dict[str, partial[Any]] = field(default_factory=dict)  # each fit gets new ones
    logbook: Logbook = field(default_factory=Logbook)
    fits: int = 0  # of the cell that is being computed
    _key: str = ""

    def settings(self) -> dict[str, Any]:
        """What of all this can change a network's numbers, by dotted key."""
        options = {k: v for k, v in self.options.items() if k not in _ONLY_WATCH}
        callbacks = {
            name: {"class": factory.func.__name__, **factory.keywords}
            for name, factory in self.callbacks.items()
            if not factory.func.__name__.endswith(_WATCHERS)
        }
        return dict(flatten({"trainer": options, "callbacks": callbacks}))

    def check(self) -> None:
        """Refuse bad options now: models that need no Trainer, or are stored, would not notice."""
        self._new_callbacks()
        if self.options:
            from hcm.training.run import check_trainer

            check_trainer(self.options)

    def begin(self, key: str) -> None:
        """The fits that follow belong to the cell with this key."""
        self._key, self.fits = key, 0

    def fit(
        self, model: Any, data: Any, alphabet: Any, *, device: str, results: Path, keep: str | None
    ) -> Fitted:
        """`keep` is the path under `results` for a checkpoint."""
        import torch
        from lightning.pytorch.callbacks import LambdaCallback

        from hcm.training.data import SequenceDataModule
        from hcm.training.network import Trainable
        from hcm.training.run import train

        name, is_network = f"{self._key}-{self.fits}", isinstance(model, Trainable)
        self.fits += 1
        compiled = np.zeros(2)

        def note_compiling(*_: Any) -> None:
            """As training ends: saving the model may compile more, but that is not timed."""
            compiled[:] = compiling.seconds, compiling.cpu_seconds

        extra: dict[str, Any] = {"callbacks": [LambdaCallback(on_train_end=note_compiling)]}
        if is_network:
            extra = {
                "trainer": self.options,
                "callbacks": self._new_callbacks(),
                "logger": self.logbook.for_fit(name),
                "resume": results / "checkpoints" / f"unfinished-{name}.ckpt",
            }
        module, path = SequenceDataModule(data, alphabet=alphabet), keep and results / keep
        # Saturated gates give denormal numbers, which slow Intel's processors down severalfold.
        torch.set_flush_denormal(is_network)
        try:
            with compile_time() as compiling:
                done = train(model, module, device=device, checkpoint=path, **extra)
        finally:
            torch.set_flush_denormal(False)
        return Fitted(
            fit_seconds=done.seconds - float(compiled[0]),
            fit_cpu_seconds=done.cpu_seconds - float(compiled[1]),
            checkpoint=keep,
            validation_bits=done.validation_bits,
        )

    def _new_callbacks(self) -> list[Any]:
        return list(map(construct, self.callbacks.values()))


def is_intact(checkpoint: Path) -> bool:
    """A checkpoint is a zip archive, whose checksums show damage without loading torch."""
    try:
        with zipfile.ZipFile(checkpoint) as archive:
            return archive.testzip() is None
    except Exception:  # zipfile raises many kinds for a damaged header
        return False
