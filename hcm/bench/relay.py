"""A Lightning logger that hands what it is given to a function."""

from collections.abc import Callable, Mapping
from typing import Any

from lightning.pytorch.loggers import Logger


class Relay(Logger):
    name, version = "relay", 0

    def __init__(self, receive: Callable[[Mapping[str, float], int], None]) -> None:
        super().__init__()
        self._receive = receive

    def log_metrics(self, metrics: dict[str, float], step: int | None = None) -> None:
        self._receive(metrics, step or 0)

    def log_hyperparams(self, *_: Any, **__: Any) -> None:
        """The run has the job's whole config already."""
