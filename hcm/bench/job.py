"""What a study is given, and what it hands back."""

import inspect
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Protocol

from hcm.core.capabilities import lacking
from hcm.core.errors import InputError
from hcm.data.generators.hierarchy import Hierarchy
from hcm.data.source import stream


def construct(factory: partial[Any], **extra: Any) -> Any:
    """Call a configured class. An option that it lacks is the user's mistake, not a crash."""
    try:
        inspect.signature(factory.func).bind(**{**factory.keywords, **extra})
    except TypeError as error:
        options = ", ".join(inspect.signature(factory.func).parameters)
        raise InputError(f"{factory.func.__name__} {error}; its options are {options}") from error
    return factory(**extra)


def oracle(*, truth: Hierarchy | None = None) -> Hierarchy:
    """What `model=oracle` builds: the source of the data itself."""
    if truth is None:
        raise InputError("model=oracle needs generated data, whose true chunks are known")
    return truth


@dataclass(frozen=True, kw_only=True)
class Job:
    """One model's part of a study."""

    model_name: str
    model_factory: partial[Any]
    data: Any  # what `data=` names, or None
    seed: int
    device: str
    threads: int
    results: Path

    def stream(self, *names: object) -> int:
        """The seed of a random stream of its own, the same for every model."""
        return stream(self.seed, *names)

    def new_model(self, *names: object, truth: Hierarchy | None = None, **options: Any) -> Any:
        """An unfitted model. `names` pick its random stream, and `options` override its config.

        The seed, the device and the truth go to a model only if it has an option of that name.
        """
        accepted = inspect.signature(self.model_factory.func).parameters
        offered = {"seed": self.stream("model", *names), "device": self.device, "truth": truth}
        given = self.model_factory.keywords
        extra = {k: v for k, v in offered.items() if k in accepted and k not in given}
        self._limit_threads()
        return construct(self.model_factory, **extra | options)

    def device_kind(self) -> str:
        """Where the model will run. One without a `device` option runs on the CPU."""
        if self.device == "cpu":
            return "cpu"
        takes_device = "device" in inspect.signature(self.model_factory.func).parameters
        if self.device == "auto" and not takes_device:
            return "cpu"
        from hcm.training.run import resolve_device

        kind = resolve_device(self.device).type
        return kind if takes_device else "cpu"

    def require(self, model: Any, *needs: type | str) -> None:
        """Refuse a model that lacks a protocol of `hcm.core.capabilities`, or a named member."""
        for need in needs:
            protocol = type("Need", (), {need: None}) if isinstance(need, str) else need
            for name in lacking(model, protocol):
                raise InputError(
                    f"this study needs a model with {name}, which {self.model_name} lacks"
                )

    def fit(
        self, model: Any, data: Any, *, alphabet: Any = None, checkpoint: str | None = None
    ) -> dict[str, Any]:
        """Fit in a Trainer. Returns the time taken, and the checkpoint's file if given a key."""
        import torch

        from hcm.core.persistence import Persistent
        from hcm.training.data import SequenceDataModule
        from hcm.training.network import Trainable
        from hcm.training.run import train

        self._limit_threads()
        keep = checkpoint is not None and isinstance(model, Persistent)
        name = f"checkpoints/{self.model_name}-{checkpoint}.ckpt" if keep else None
        module = SequenceDataModule(data, alphabet=alphabet)
        path = name and self.results / name
        # Saturated gates give denormal numbers, which slow Intel's processors down severalfold.
        torch.set_flush_denormal(isinstance(model, Trainable))
        try:
            times = train(model, module, device=self.device, checkpoint=path)
        finally:
            torch.set_flush_denormal(False)
        return {"fit_seconds": times[0], "fit_cpu_seconds": times[1], "checkpoint": name}

    def _limit_threads(self) -> None:
        """A fixed number of threads makes the numbers the same under every launcher."""
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(self.threads)


@dataclass(frozen=True)
class Task:
    """The work behind one cell.

    `run` takes the cell's key and returns JSON-like content, whose "rows" go to the study's CSV.
    """

    axes: dict[str, Any]
    run: Callable[[str], Mapping[str, Any]]
    inputs: dict[str, str] = field(default_factory=dict)  # from `hcm.data.files.text.fingerprints`


class Study(Protocol):
    name: ClassVar[str]  # also that of its folder in `hcm.studies`
    protocol: ClassVar[int]  # raised whenever the same settings would give other numbers
    # Config keys, or whole groups, that are not part of a cell's settings, because its axes say
    # the same or because it does not depend on them.
    not_settings: ClassVar[tuple[str, ...]]

    def tasks(self, job: Job) -> Iterable[Task]:
        """List the work quickly. It is only done for cells that are not yet stored."""
