"""Fitting any model inside a Trainer."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import torch

from hcm.core.storage import StrPath, replacing
from hcm.training.checkpoint import ModelModule
from hcm.training.data import SequenceDataModule
from hcm.training.devices import resolve_device
from hcm.training.learner import LearnerModule
from hcm.training.network import NetworkModule, Trainable
from hcm.training.runs import Runs
from hcm.training.trainer import Stopwatch, TrainerSetup, checked, without_monitors


class Fit(NamedTuple):
    seconds: float  # of training itself, trials and refit included
    cpu_seconds: float
    validation_bits: float | None  # a network's best, before any refit


def as_lightning(model: Any) -> ModelModule:
    """Wrap a model for a Trainer, which then fits the model itself, in place."""
    return NetworkModule(model) if isinstance(model, Trainable) else LearnerModule(model)


def check_trainer(options: Mapping[str, Any]) -> None:
    """Raise the InputError that `train` would for these arguments of the Trainer."""
    if options := checked(options):
        setup = TrainerSetup(torch.device("cpu"), options, [], logger=False)
        with setup.contained():
            setup.new([])


def train(
    model: Any,
    data: SequenceDataModule,
    *,
    device: str = "auto",
    checkpoint: StrPath | None = None,
    trainer: Mapping[str, Any] | None = None,
    callbacks: Iterable[Any] = (),
    logger: Any = False,
    resume: StrPath | None = None,
) -> Fit:
    """Fit `model` from scratch, as its `fit` does.

    Args:
        device: Of a network. Any other model is fitted in one step on the CPU.
        checkpoint: Where to write the fitted model.
        trainer: Arguments for `lightning.Trainer`, for each of a network's runs. They win over the
            model's settings. For any other model they are only checked.
        callbacks: Lightning's. Those that monitor a metric sit out a run without validation.
        logger: Lightning's. It gets `train_bits` and `validation_bits` as they happen.
        resume: A file in which a network saves its fit now and then. The same fit goes on from
            there, to the same numbers, and deletes it when done.
    """
    options, callbacks, bits = checked(trainer or {}), list(callbacks), None
    if isinstance(model, Trainable):
        setup = TrainerSetup(resolve_device(device), options, callbacks, logger)
        with setup.contained():
            runs = Runs(model, data, setup, resume)
            bits = runs.fit()
        watch, last = runs.watch, runs.trainer
    else:
        if device != "auto":
            resolve_device(device)  # a GPU that is missing is a mistake with any model
        check_trainer(options)
        setup, watch = TrainerSetup(torch.device("cpu"), {}, callbacks, logger), Stopwatch()
        with setup.contained():
            last = setup.new([watch, *without_monitors(callbacks)])
            last.fit(LearnerModule(model), datamodule=data)
    if checkpoint is not None:
        with setup.contained(), replacing(checkpoint) as scratch:
            last.save_checkpoint(scratch, weights_only=True)
    if resume is not None:
        Path(resume).unlink(missing_ok=True)
    seconds, cpu_seconds = watch.seconds
    return Fit(seconds, cpu_seconds, bits)
