"""What a study is given, and what it hands back."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Protocol

from hcm.bench.fitting import Fitted, TrainerSettings, is_intact, write_checkpoint
from hcm.bench.logbook import Logbook
from hcm.bench.scoring import HeldOut, on_split
from hcm.bench.timing import timed
from hcm.core.capabilities import Predicts, lacking
from hcm.core.errors import InputError
from hcm.core.persistence import Persistent
from hcm.core.tracks import Track, adaptation, track_options
from hcm.data.files.recipe import keep_recipe
from hcm.data.source import Split, hold_out, stream
from hcm.grid.model import FrameModel
from hcm.results.parts import construct, options_of

_VALIDATION = 0.15  # the share of the training data on which a second fit is scored
_MOST_FITTED_TWICE = 100_000  # symbols, unless a sweeper needs the validation bits


def oracle(*, truth: Any = None) -> Any:
    """What `model=oracle` builds: the source of the data itself."""
    if truth is None:
        raise InputError("model=oracle needs generated data, whose true model is known")
    return truth


@dataclass
class CurrentCell:
    """What the runner and a job tell each other about the cell that is being computed."""

    key: str = ""
    fits: int = 0
    adaptation: str | None = None  # of the first model that was fitted
    # The last result of `Job.fitted`, after what it was fitted for. The next track may use it.
    last_fit: tuple[Any, Any, Fitted] | None = None


@dataclass(frozen=True, kw_only=True)
class Job:
    """One model's part of a study, in one track."""

    model_name: str
    model_factory: partial[Any]
    data: Any  # what `data=` names, or None
    seed: int
    results: Path
    track: Track | None = None  # None in a study without tracks
    device: str = "cpu"
    threads: int = 1
    trainer: TrainerSettings = field(default_factory=TrainerSettings)
    logbook: Logbook = field(default_factory=Logbook)
    references: dict[str, partial[Any]] = field(default_factory=dict)  # those of the study
    is_searched: bool = False  # a sweeper such as Optuna chooses by the job's validation bits
    current: CurrentCell = field(default_factory=CurrentCell)

    timed = staticmethod(timed)

    def stream(self, *names: object) -> int:
        """The seed of a random stream of its own, the same for every model and track."""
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
        return construct(self.model_factory, **extra | self.track_options() | options)

    def reference(self, name: str) -> Any:
        """An unfitted model as `model=name` configures it. The study lists it in `references`."""
        return replace(self, model_factory=self.references[name]).new_model("reference")

    def track_options(self) -> dict[str, Any]:
        """The model's options that the track sets."""
        return {} if self.track is None else track_options(self.model_factory.func, self.track)

    def takes_seed(self) -> bool:
        """False of a deterministic model, and of one whose config fixes its seed."""
        factory = self.model_factory
        return "seed" in options_of(factory.func) and "seed" not in factory.keywords

    def takes_device(self) -> bool:
        """True of networks, which alone the `trainer` and `callbacks` settings concern."""
        return "device" in options_of(self.model_factory.func)

    def device_kind(self) -> str:
        """Where the model will run. One without a `device` option runs on the CPU."""
        if self.device == "cpu" or (self.device == "auto" and not self.takes_device()):
            return "cpu"
        from hcm.training.devices import resolve_device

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
        """Fit `model` in place: a network in a Trainer, and any other by its own `fit`.

        With a cell's key as `checkpoint`, the fitted model is kept.
        """
        can_be_saved = isinstance(model, Persistent) and getattr(model, "can_be_saved", True)
        keep = checkpoint is not None and can_be_saved
        kept = f"checkpoints/{self.model_name}-{checkpoint}.ckpt" if keep else None
        path, name = self.results / kept if kept else None, self._count_fit()
        is_first = self.current.fits == 1
        self._limit_threads()
        if _is_network(model):
            from hcm.training.data import SequenceDataModule
            from hcm.training.run import train

            with _denormals_flushed():
                seconds, cpu_seconds, validation_bits = train(
                    model,
                    SequenceDataModule(data, alphabet=alphabet),
                    device=self.device if self.takes_device() else "cpu",
                    checkpoint=path,
                    trainer=self.trainer.options,
                    callbacks=self.trainer.new_callbacks(),
                    logger=self.logbook.for_fit(name),
                    resume=self.results / "checkpoints" / f"unfinished-{name}.ckpt",
                )
        else:
            # The members of a mixture are fitted here too, as they may be networks.
            has_members = hasattr(model, "fit_members_with")
            fit = partial(model.fit_members_with, self.fit) if has_members else model.fit
            with timed() as watch:
                fit(data, **({} if alphabet is None else {"alphabet": alphabet}))
            seconds, cpu_seconds, validation_bits = watch.seconds, watch.cpu_seconds, None
            if path:
                write_checkpoint(model, path)
        if path:
            keep_recipe(path, self.data)
        if is_first:
            self._note_adaptation(model)
        return Fitted(
            fit_seconds=seconds,
            fit_cpu_seconds=cpu_seconds,
            checkpoint=kept,
            validation_bits=validation_bits,
        )

    def fitted(
        self, split: Split, *names: object, checkpoint: str | None = None, validate: bool = False
    ) -> tuple[Any, Fitted]:
        """A new model, fitted on `split`. One fit serves both tracks, unless they set its options.

        So the caller must not change it. With `validate`, a model that does not validate by itself
        gets its `validation_bits` from a second fit, on most of the training data.
        """
        wanted = names, self.track_options(), checkpoint is None, split.train, list(split.alphabet)
        if self.current.last_fit and self.current.last_fit[0] == wanted:
            _, model, fitting = self.current.last_fit
            self._count_fit()
            self._note_adaptation(model)
        else:
            self.current.last_fit = None  # to free its memory
            model = self.new_model(*names, truth=split.truth)
            self.require(model, Predicts)
            if isinstance(model, FrameModel):
                raise InputError(f"model={self.model_name} learns frames: give it data=grid")
            fitting = self.fit(model, split.train, alphabet=split.alphabet, checkpoint=checkpoint)
            if model is not split.truth:  # the next track has a split, and so a truth, of its own
                self.current.last_fit = wanted, model, fitting
        fitting = fitting.copy()
        if validate and fitting["validation_bits"] is None:
            fitting["validation_bits"] = self._validation_bits(split, names)
        return model, fitting

    def held_out(self, model: Any, split: Split) -> HeldOut:
        """Score a model that was fitted on `split`, in the job's track."""
        return on_split(model, split, self.track)

    def still_holds(self, keep: bool, result: Mapping[str, Any]) -> bool:
        """A task's `is_complete`, if its first row has `Fitted`. `keep` asks for a checkpoint."""
        row = result["rows"][0]
        if self.is_searched and row.get("validation_bits") is None:
            return False
        if keep and row["checkpoint"] is not None:
            return is_intact(self.results / row["checkpoint"])
        kind = self.model_factory.func
        is_ours = isinstance(kind, type) and issubclass(kind, Persistent)
        return not (keep and is_ours and getattr(kind, "can_be_saved", True) is True)

    def _validation_bits(self, split: Split, names: tuple[object, ...]) -> float | None:
        size = sum(map(len, split.train))
        is_costly = self.takes_device() or size > _MOST_FITTED_TWICE
        if size < 2 or (is_costly and not self.is_searched):
            return None
        train, test = hold_out(split.train, _VALIDATION)
        model = self.new_model(*names, truth=split.truth)
        self.fit(model, train, alphabet=split.alphabet)
        return self.held_out(model, replace(split, train=train, test=test)).bits

    def _count_fit(self) -> str:
        """Returns the fit's name, for its log and for the file from which it is resumed."""
        self.current.fits += 1
        return f"{self.current.key}-{self.current.fits - 1}"

    def _note_adaptation(self, model: Any) -> None:
        if self.track == "adaptive":
            is_truth = self.model_factory.func is oracle
            self.current.adaptation = "none" if is_truth else adaptation(model, self.track)

    def _limit_threads(self) -> None:
        """A fixed number of threads makes the numbers the same under every launcher."""
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(self.threads)


def _is_network(model: Any) -> bool:
    if "torch" not in sys.modules:  # it would take seconds to import, only to say no
        return False
    from hcm.training.network import Trainable

    return isinstance(model, Trainable)


@contextmanager
def _denormals_flushed() -> Iterator[None]:
    """Saturated gates give denormal numbers, which slow Intel's processors down severalfold."""
    import torch

    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@dataclass(frozen=True)
class Task:
    """The work behind one cell.

    `run` takes the cell's key and returns JSON-like content, whose "rows" go to the study's CSV.
    The track and the seed are no part of `axes`: the runner adds them to the cell.
    """

    axes: dict[str, Any]
    run: Callable[[str], Mapping[str, Any]]
    inputs: dict[str, str] = field(default_factory=dict)  # from `hcm.data.fingerprints`
    # Given a stored result: whether it, and the files that belong to it, still do for this job.
    is_complete: Callable[[Any], bool] = lambda result: True
    # False if nothing but the model draws on the seed. A deterministic one is then computed once.
    seeded_data: bool = True


class Study(Protocol):
    """A study may also have these class attributes.

    tracks       The tracks in which it scores held-out bits, of which the first is the default.
    references   The names of the models that it asks `Job.reference` for.
    paths        The options that name files, as a `Source` has them.
    """

    name: ClassVar[str]  # also that of its module or folder in `hcm.studies`
    protocol: ClassVar[int]  # raised whenever the same settings would give other numbers
    # Config keys, or whole groups, that are not part of a cell's settings, because its axes say
    # the same or because it does not depend on them.
    not_settings: ClassVar[tuple[str, ...]]

    def tasks(self, job: Job) -> Iterable[Task]:
        """List the work quickly. It is only done for cells that are not yet stored."""
