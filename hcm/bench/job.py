"""What a study is given, and what it hands back."""

import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Protocol

from hcm.bench.fitting import Fitted, Fitter
from hcm.bench.options import construct
from hcm.core.capabilities import lacking
from hcm.core.errors import InputError
from hcm.core.persistence import Persistent
from hcm.data.source import stream
from hcm.results.parts import options_of


def oracle(*, truth: Any = None) -> Any:
    """What `model=oracle` builds: the source of the data itself."""
    if truth is None:
        raise InputError("model=oracle needs generated data, whose true model is known")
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
    fitter: Fitter = field(default_factory=Fitter)
    peers: Callable[[str], partial[Any]] | None = None  # the factory of any `model=`, by its name
    is_searched: bool = False  # a sweeper such as Optuna chooses by the job's validation bits

    def stream(self, *names: object) -> int:
        """The seed of a random stream of its own, the same for every model."""
        return stream(self.seed, *names)

    def new_model(self, *names: object, truth: Any = None, **options: Any) -> Any:
        """An unfitted model. `names` pick its random stream, and `options` override its config.

        The seed, the device and the truth go to a model only if it has an option of that name.
        """
        accepted = options_of(self.model_factory.func)
        offered = {"seed": self.stream("model", *names), "device": self.device, "truth": truth}
        given = self.model_factory.keywords
        extra = {k: v for k, v in offered.items() if k in accepted and k not in given}
        self._limit_threads()
        return construct(self.model_factory, **extra | options)

    def peer(self, name: str) -> Any:
        """An unfitted model as `model=name` configures it, to set beside the job's own."""
        if self.peers is None:
            raise InputError(f"this job cannot make the model {name}")
        return replace(self, model_name=name, model_factory=self.peers(name)).new_model("peer")

    def takes_device(self) -> bool:
        """True of networks, which alone the `trainer` and `callbacks` settings concern."""
        return "device" in options_of(self.model_factory.func)

    def device_kind(self) -> str:
        """Where the model will run. One without a `device` option runs on the CPU."""
        if self.device == "cpu":
            return "cpu"
        if self.device == "auto" and not self.takes_device():
            return "cpu"
        from hcm.training.run import resolve_device

        kind = resolve_device(self.device).type
        return kind if self.takes_device() else "cpu"

    def require(self, model: Any, *needs: type | str) -> None:
        """Refuse a model that lacks a protocol of `hcm.core.capabilities`, or a named member."""
        for need in needs:
            protocol = type("Need", (), {need: None}) if isinstance(need, str) else need
            if absent := lacking(model, protocol):
                raise InputError(
                    f"this study needs a model with {absent[0]}, which {self.model_name} lacks"
                )

    def fit(
        self, model: Any, data: Any, *, alphabet: Any = None, checkpoint: str | None = None
    ) -> Fitted:
        """Fit in a Trainer. With a cell's key as `checkpoint`, the fitted model is kept."""
        import torch

        torch.set_num_threads(self.threads)
        keep = checkpoint is not None and isinstance(model, Persistent)
        name = f"checkpoints/{self.model_name}-{checkpoint}.ckpt" if keep else None
        device = self.device if self.takes_device() else "cpu"
        return self.fitter.fit(
            model, data, alphabet, device=device, results=self.results, keep=name
        )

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
    inputs: dict[str, str] = field(default_factory=dict)  # from `hcm.data.fingerprints`
    # Given a stored result: whether it, and the files that belong to it, still do for this job.
    is_complete: Callable[[Any], bool] = lambda result: True


class Study(Protocol):
    name: ClassVar[str]  # also that of its folder in `hcm.studies`
    protocol: ClassVar[int]  # raised whenever the same settings would give other numbers
    # Config keys, or whole groups, that are not part of a cell's settings, because its axes say
    # the same or because it does not depend on them.
    not_settings: ClassVar[tuple[str, ...]]

    def tasks(self, job: Job) -> Iterable[Task]:
        """List the work quickly. It is only done for cells that are not yet stored."""
