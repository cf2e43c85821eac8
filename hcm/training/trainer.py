"""A Trainer that prints nothing, writes nothing and leaves global state alone, unless asked."""

import inspect
import logging
import signal
import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import lightning
import numpy as np
import torch
from lightning.pytorch.callbacks import (
    Checkpoint,
    EarlyStopping,
    ModelCheckpoint,
    ProgressBar,
    Timer,
)
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.utilities.exceptions import MisconfigurationException
from lightning.pytorch.utilities.seed import isolate_rng

from hcm.core.errors import (
    InputError,
    check_choice,
    check_flag,
    check_float,
    check_int,
    did_you_mean,
)
from hcm.training.devices import repeatable

_ONE_DEVICE = "a fit runs on one device; a sweep's jobs can share out several"
_REFUSED = {
    "accelerator": "it is the argument device",
    "callbacks": "they are an argument of their own",
    "logger": "it is an argument of its own",
    "plugins": "use a Trainer of your own",
    "barebones": "the loss must be logged",
    "overfit_batches": "the batches are drawn anew in each epoch",
    "limit_test_batches": "a fit tests nothing",
    "limit_predict_batches": "a fit predicts nothing",
    "reload_dataloaders_every_n_epochs": "the batches are drawn anew in each epoch",
    "sync_batchnorm": _ONE_DEVICE,
    "use_distributed_sampler": _ONE_DEVICE,
}
_SINGLE = {"devices": (1, "auto"), "num_nodes": (1,), "strategy": ("auto",)}
# Lightning takes anything for these, and fails later or never.
_COUNTS = {
    "accumulate_grad_batches": 1,
    "check_val_every_n_epoch": 1,
    "log_every_n_steps": 0,
    "max_epochs": -1,
    "max_steps": -1,
    "min_epochs": 0,
    "min_steps": 0,
    "num_sanity_val_steps": -1,
}
_FLAGS = ("benchmark", "detect_anomaly", "inference_mode")


def checked(options: Mapping[str, Any]) -> dict[str, Any]:
    """A user's arguments for the Trainer, without those that say nothing new."""
    known = inspect.signature(lightning.Trainer).parameters
    kept = {}
    for key, value in options.items():
        name = f"trainer.{key}"
        if key not in known:
            hint = did_you_mean(key, sorted(set(known) - set(_REFUSED)))
            raise InputError(f"{name} is no argument of Lightning's Trainer: {hint}")
        if key in _REFUSED:
            raise InputError(f"{name} cannot be set here: {_REFUSED[key]}")
        if key in _SINGLE and value not in _SINGLE[key]:
            raise InputError(f"{name} cannot be {value!r}: {_ONE_DEVICE}")
        if key in _SINGLE or (value is None and known[key].default is None):
            continue
        if key in _COUNTS and value is not None:
            value = check_int(name, value, _COUNTS[key])
        elif key in _FLAGS or key.startswith("enable_"):
            check_flag(name, value)
        elif key == "deterministic":
            check_choice(name, value, (True, False, "warn"))
        elif key == "precision" and value == "16-true":
            raise InputError(f"{name}=16-true is too coarse for AdamW: use 16-mixed or bf16-true")
        elif key == "gradient_clip_val":
            check_float(name, value, 0)
        kept[key] = value
    if "gradient_clip_algorithm" in kept and "gradient_clip_val" not in kept:
        raise InputError("trainer.gradient_clip_algorithm needs trainer.gradient_clip_val")
    return kept


@dataclass(frozen=True)
class TrainerSetup:
    """What the user asked of every Trainer in one fit."""

    device: torch.device
    options: dict[str, Any]  # `checked`; they win over ours
    callbacks: list[Any]
    logger: Any

    def new(self, callbacks: Sequence[Any]) -> lightning.Trainer:
        ours: dict[str, Any] = {
            "max_epochs": -1,
            "num_sanity_val_steps": 0,
            "log_every_n_steps": 10,
            "enable_checkpointing": any(isinstance(each, Checkpoint) for each in callbacks),
            "enable_progress_bar": any(isinstance(each, ProgressBar) for each in callbacks),
            "enable_model_summary": False,
        }
        try:
            trainer = lightning.Trainer(
                accelerator=self.device.type,
                devices=1 if self.device.index is None else [self.device.index],
                logger=self.logger,
                callbacks=list(callbacks),
                plugins=[LightningEnvironment()],  # one process, even inside a Slurm or MPI job
                **ours | self.options,
            )
        except (MisconfigurationException, TypeError, ValueError, ImportError) as error:
            raise self.refusal(error) from error
        # Lightning's handler answers SIGTERM by exiting with status 0. Without it, the signal does
        # what the process arranged: by default it kills, and under Submitit the fit goes on.
        trainer._signal_connector.register_signal_handlers = lambda: None  # type: ignore[method-assign]
        return trainer

    @contextmanager
    def contained(self) -> Iterator[None]:
        """Silence Lightning, and undo what it does to generators, switches and Ctrl-C."""
        loggers = [logging.getLogger(name) for name in ("lightning.pytorch", "lightning.fabric")]
        levels, on_interrupt = [logger.level for logger in loggers], signal.getsignal(signal.SIGINT)
        onednn, device = torch.backends.mkldnn.enabled, self.device
        try:
            # In half precision, oneDNN's LSTM needs special CPUs.
            if "16" in str(self.options.get("precision")):
                torch.backends.mkldnn.enabled = False  # type: ignore[assignment]
            for logger in loggers:
                logger.setLevel(logging.ERROR)
            with warnings.catch_warnings(), isolate_rng(device.type == "cuda"), repeatable(device):
                warnings.filterwarnings("ignore", module=r"lightning\.")
                yield
        except SystemExit as stop:  # Lightning turns Ctrl-C into an exit, and ignores the next
            if not isinstance(stop.__context__, KeyboardInterrupt):
                raise
            signal.signal(signal.SIGINT, on_interrupt)
            raise KeyboardInterrupt from None
        finally:
            torch.backends.mkldnn.enabled = onednn
            for logger, level in zip(loggers, levels, strict=True):
                logger.setLevel(level)

    def refusal(self, error: Exception) -> InputError:
        given = " ".join(f"trainer.{key}={value}" for key, value in self.options.items())
        return InputError(f"Lightning refuses {given or 'this fit'}: {error}")


def is_at_limit(trainer: lightning.Trainer) -> bool:
    """Whether a Trainer has used up its `max_steps`, `max_epochs` or `max_time`."""
    timers = [each for each in trainer.callbacks if isinstance(each, Timer)]  # type: ignore[attr-defined]
    return (
        trainer.global_step == trainer.max_steps
        or trainer.current_epoch == trainer.max_epochs
        or any((timer.time_remaining() or 0) < 0 for timer in timers)
    )


def without_monitors(callbacks: Sequence[Any]) -> list[Any]:
    """The callbacks for a run that has no validation loss to watch."""
    watchers = EarlyStopping | ModelCheckpoint
    return [each for each in callbacks if not (isinstance(each, watchers) and each.monitor)]


class Stopwatch(lightning.Callback):
    """Adds up the wall and CPU seconds of training, without the Trainer's set-up."""

    def __init__(self, seconds: Sequence[float] = (0.0, 0.0)) -> None:
        self.seconds, self._since = list(seconds), _clocks()

    def on_train_start(self, *_: Any) -> None:
        self._since = _clocks()

    def on_train_end(self, *_: Any) -> None:
        self.lap()

    def lap(self) -> list[float]:
        now = _clocks()
        self.seconds, self._since = (self.seconds + now - self._since).tolist(), now
        return self.seconds


def _clocks() -> np.ndarray:
    return np.array([time.perf_counter(), time.process_time()])
