"""Where a job's losses go as they happen, and its cells at the end: what `logger=` names."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hcm.core.errors import InputError
from hcm.results.cell import Cell
from hcm.results.parts import construct, full_name, is_ours, options_of
from hcm.results.runs import About, Run
from hcm.results.store import Store

if TYPE_CHECKING:
    from hcm.report.blocks import Sections

_NOT_ON_WINDOWS = r'[<>:"/\\|?*\x00-\x1f]|[. ]$'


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
        accepted, given = options_of(self.factory.func), self.factory.keywords
        offered = {"name": re.sub(_NOT_ON_WINDOWS, "_", self.about.name[:120]), "version": name}
        try:
            return construct(
                self.factory,
                **{k: v for k, v in offered.items() if k in accepted and k not in given},
            )
        except ModuleNotFoundError as error:
            raise InputError(
                f"this logger needs a package ({error}); for logger=tensorboard, run "
                "pip install '.[tensorboard]' in your hcm-bench checkout"
            ) from error


@dataclass
class _OneRun(Logbook):
    """One wandb run for the whole job."""

    run: Any

    def for_fit(self, name: str) -> Any:
        from lightning.pytorch.loggers import Logger

        receive = self.run.new_fit()

        class Relay(Logger):
            name, version = "relay", 0

            def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
                receive(metrics, step or 0)

            def log_hyperparams(self, *_: Any, **__: Any) -> None:
                """The run has the job's config already."""

        return Relay()

    def record(self, cells: list[Cell], sections: "Sections", *, failed: bool) -> None:
        self.run.record(cells, sections, failed=failed)


@contextmanager
def open_logbook(factory: partial[Any] | None, about: About) -> Iterator[Logbook]:
    if factory is None:
        yield Logbook()
    elif is_ours(full_name(factory.func)):
        with construct(factory).open(about) as run:
            yield Logbook() if run is None else _OneRun(run)
    else:
        logbook = _PerFit(factory, about)
        logbook.for_fit("check")  # so that a mistake shows before any work
        yield logbook


def log_leaderboard(factory: partial[Any], run: Run, results: Path) -> None:
    """After a sweep: one more run, which ranks all its models. Only wandb's logger can."""
    if not is_ours(full_name(factory.func)) or len(run.plan()) < 2:
        return
    store = Store(results)
    cells = [store.read(key) for key in sorted(run.cell_keys()) if store.path(key).exists()]
    if not any(cell.track for cell in cells):
        return
    about = About(
        differences=[],
        sweep=run.folder.name,
        number=len(run.plan()),
        config={"results": str(results), "model_name": "leaderboard", "study_name": "leaderboard"},
        has_own_data=any(
            cell.places or not is_ours(cell.settings.get("data._target_", "hcm.")) for cell in cells
        ),
    )
    with construct(factory).open(about) as view:
        if view is not None:
            view.rank(cells)
