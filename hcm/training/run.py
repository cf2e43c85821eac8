"""Running a Trainer that prints nothing, writes nothing and leaves global state alone."""

import logging
import signal
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import lightning
import torch
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.utilities.seed import isolate_rng

from hcm.core.errors import InputError
from hcm.core.storage import StrPath, replacing
from hcm.training.checkpoint import ModelModule
from hcm.training.data import SequenceDataModule
from hcm.training.learner import LearnerModule
from hcm.training.network import NetworkModule, Trainable


def as_lightning(model: Any) -> ModelModule:
    """Wrap a model for `Trainer.fit`, which then fits the model itself, in place."""
    return NetworkModule(model) if isinstance(model, Trainable) else LearnerModule(model)


def resolve_device(name: str) -> torch.device:
    """A torch device, "gpu", or "auto" for a CUDA device if there is one."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device("cuda" if name == "gpu" else name)
    except (RuntimeError, TypeError) as error:
        raise InputError(
            f"device must be 'auto', 'cpu', 'gpu' or 'cuda:N', not {name!r}"
        ) from error
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"{name} was asked for, but torch finds no such GPU here: use the cpu")
    return device


def seed_torch(seed: int, device: torch.device) -> None:
    """Seed the generators that `device` draws on, and no others."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        with torch.cuda.device(device):
            torch.cuda.manual_seed(seed)


@contextmanager
def _quiet() -> Iterator[None]:
    loggers = [logging.getLogger(name) for name in ("lightning.pytorch", "lightning.fabric")]
    levels = [logger.level for logger in loggers]
    try:
        for logger in loggers:
            logger.setLevel(logging.ERROR)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module=r"lightning\.")
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)


class _Stopwatch(lightning.Callback):
    """Times training, and seeds dropout only then, as Lightning may reseed while it sets up."""

    def __init__(self, seed: int | None) -> None:
        self.seed, self.seconds = torch.Generator().seed() if seed is None else seed, (0.0, 0.0)

    def on_train_start(self, trainer: lightning.Trainer, module: lightning.LightningModule) -> None:
        seed_torch(self.seed, module.device)
        self._start = time.perf_counter(), time.process_time()

    def on_train_end(self, *_: Any) -> None:
        self.seconds = time.perf_counter() - self._start[0], time.process_time() - self._start[1]


def train(
    model: Any,
    data: SequenceDataModule,
    *,
    device: str = "auto",
    checkpoint: StrPath | None = None,
) -> tuple[float, float]:
    """Fit `model` inside a Trainer. Returns the wall and CPU seconds spent on training itself."""
    where, module = resolve_device(device), as_lightning(model)
    watch = _Stopwatch(model._recipe().seed if isinstance(model, Trainable) else None)
    with _quiet(), isolate_rng(include_cuda=where.type == "cuda"):
        trainer = lightning.Trainer(
            accelerator=where.type,
            devices=1 if where.index is None else [where.index],
            max_epochs=-1,
            num_sanity_val_steps=0,
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            callbacks=[watch],
            plugins=[LightningEnvironment()],  # one process, even inside a Slurm or MPI job
        )
        try:
            trainer.fit(module, datamodule=data)
        except SystemExit as stop:  # Lightning turns Ctrl-C into an exit
            if isinstance(stop.__context__, KeyboardInterrupt):
                raise KeyboardInterrupt from None
            raise
        finally:  # it does so with SIGTERM too, but with status 0, and a pool's worker lives on
            if trainer.received_sigterm and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
                signal.raise_signal(signal.SIGTERM)
        if checkpoint is not None:
            with replacing(checkpoint) as scratch:
                trainer.save_checkpoint(scratch, weights_only=True)
    return watch.seconds
