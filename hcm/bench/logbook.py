"""Where a job's losses go as they happen, and its cells at the end: what `logger=` names."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from hcm.bench.options import construct
from hcm.core.errors import InputError
from hcm.results.cell import Cell
from hcm.results.parts import options_of
from hcm.results.runs import About

if TYPE_CHECKING:
    from hcm.report.blocks import Sections


class Logbook:
    """Keeps nothing, as with `logger=none`."""

    def for_fit(self, name: str) -> Any:
        """The Lightning logger of one fit."""
        return False

    def record(self, cells: list[Cell], sections: "Sections", *, failed: bool) -> None:
        """Take the job's cells, once it has ended."""


@dataclass
class _PerFit(Logbook):
    """Any of Lightning's loggers: a new one for each fit, in a folder named by job and cell."""

    factory: partial[Any]
    about: About

    def for_fit(self, name: str) -> Any:
        accepted = options_of(self.factory.func)
        offered = {"name": self.about.name.replace("/", "_")[:120], "version": name}
        given = self.factory.keywords
        try:
            logger = construct(
                self.factory,
                **{k: v for k, v in offered.items() if k in accepted and k not in given},
            )
        except ModuleNotFoundError as error:
            raise InputError(
                f"this logger needs a package ({error}); for logger=tensorboard, run "
                "pip install '.[tensorboard]' in your hcm-bench checkout"
            ) from error
        return logger


@dataclass
class _OneRun(Logbook):
    """One wandb run for the whole job."""

    run: Any

    def for_fit(self, name: str) -> Any:
        from hcm.bench.relay import Relay

        return Relay(self.run.new_fit())

    def record(self, cells: list[Cell], sections: "Sections", *, failed: bool) -> None:
        self.run.record(cells, sections, failed=failed)


@contextmanager
def open_logbook(factory: partial[Any] | None, about: About) -> Iterator[Logbook]:
    if factory is None:
        yield Logbook()
    elif factory.func.__module__.startswith("hcm."):
        with construct(factory).open(about) as run:
            yield _OneRun(run)
    else:
        logbook = _PerFit(factory, about)
        logbook.for_fit("check")  # so that a mistake shows before any work
        yield logbook
