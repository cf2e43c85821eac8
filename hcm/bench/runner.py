"""Running one job: compute the cells that are not yet stored, and record how each went."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Any

from hcm.bench.cells import Wanted, wanted_cells
from hcm.bench.console import log_file, terminal
from hcm.bench.job import Job, Study
from hcm.bench.logbook import open_logbook
from hcm.bench.validity import InvalidModelError
from hcm.core.errors import InputError, check_flag, describe
from hcm.core.version import __version__
from hcm.results.cell import Cell
from hcm.results.identity import key_for_any_seed
from hcm.results.parts import full_name, is_ours
from hcm.results.runs import KILLED, About, JobStatus, Run, commit
from hcm.results.store import Store

if TYPE_CHECKING:
    from hcm.report.blocks import Sections

log = logging.getLogger(__name__)


@dataclass(kw_only=True)
class Request:
    """A job's config, resolved: its values, and the objects that they name."""

    config: dict[str, Any]
    study_name: str  # the option of `study=`
    study: Study
    job: Job
    logger: partial[Any] | None
    sections: "Sections"  # for a logger that shows the job's part of the report


class Runner:
    """Runs one job of a command, and keeps its status file and its log."""

    def __init__(self, run: Run, number: int, overrides: list[str]) -> None:
        self._run, self._number = run, number
        self._before = run.status(number)  # of an earlier try, if its process was killed
        self.status = JobStatus(
            process=os.getpid(), killed=self._before.killed, overrides=overrides
        )
        self.cells: list[Cell] = []  # with those that other shards have stored by the end

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Log and record any error of the block. Raised, Hydra would keep it until the end."""
        status = self.status
        with terminal(), log_file(self._run.folder / str(self._number) / "job.log"):
            try:
                yield
            except Exception as error:
                status.error = describe(error)
                status.refused = isinstance(error, InputError) and not status.cells
                log.error("%s", status.error, exc_info=True)
        status.finished = True
        self._save()

    def begin(self) -> None:
        """Say that the job has begun, unless that has killed its process before."""
        if self._before.finished and self._before.error:
            raise ChildProcessError(self._before.error)
        self._save()

    def run(self, request: Request) -> None:
        """Compute this shard of the job's cells. A cell that fails does not stop the others."""
        config, share = request.config, _share(request.config["shard"])
        self._store, self._force = Store(request.job.results), check_flag("force", config["force"])
        with open_logbook(request.logger, self._about(request)) as logbook:
            groups = wanted_cells(request.study, replace(request.job, logbook=logbook), config)
            found = self._obtain_all(groups[share])
            for wanted in (each for group in groups for each in group):
                key = wanted.cell.key
                if cell := found.get(key) if key in self.status.cells else self._find(wanted.cell):
                    self.cells.append(cell)
            logbook.record(self.cells, request.sections, failed=bool(self.status.failures))
        if request.job.is_searched and self.validation_bits() is None and not self.status.failures:
            raise InputError(
                f"study={request.study.name} gives no validation bits here to search by"
            )

    def validation_bits(self) -> float | None:
        """Their mean over the job's cells, if all have them."""
        rows = (row for cell in self.cells for row in cell.result.get("rows", []))
        bits = [row.get("validation_bits") for row in rows]
        return None if not bits or None in bits else sum(bits) / len(bits)

    def _save(self) -> None:
        self._run.write_status(self._number, self.status)

    def _about(self, request: Request) -> About:
        swept, own = self._run.swept(), (each.lstrip("+") for each in self.status.overrides)
        names = {"model_name": request.job.model_name, "study_name": request.study_name}
        return About(
            differences=[each for each in own if each.partition("=")[0] in swept],
            sweep=self._run.folder.name,
            number=self._number,
            config=request.config | names,
            has_own_data=_has_own_data(request),
        )

    def _obtain_all(self, groups: list[list[Wanted]]) -> dict[str, Cell]:
        status, cells, mistakes = self.status, {}, set()
        at_the_start = {id(each): self._find(each.cell) for group in groups for each in group}
        status.cells = {each.cell.key: _named(each.cell) for group in groups for each in group}
        self._save()
        for group in groups:
            with self._alone_among_seeds(group[0]):
                for wanted in group:
                    key = wanted.cell.key
                    try:
                        cells[key] = self._obtain(wanted, at_the_start[id(wanted)])
                    except Exception as error:
                        self._note_failure(key, error)
                        if _is_mistake(error):
                            mistakes.add(key)
                    status.running = None
            group[0].job.current.last_fit = None
        status.refused = bool(mistakes) and mistakes == set(status.cells)
        return cells

    def _note_failure(self, key: str, error: Exception) -> None:
        """Print each cause once. The job's log has them all."""
        status, cause = self.status, describe(error)
        level = logging.DEBUG if cause in status.failures.values() else logging.ERROR
        log.log(level, "%s: %s", status.cells[key], cause, exc_info=error)
        status.failures[key] = cause

    def _find(self, wanted: Cell) -> Cell | None:
        """Also gives `wanted` its key."""
        stored = self._store.find(wanted)
        return stored if stored and self._counts(stored) else None

    def _counts(self, stored: Cell) -> bool:
        """With `force`, only what this command has computed counts as stored."""
        return not self._force or stored.provenance.get("run") == self._run.folder.name

    def _obtain(self, wanted: Wanted, stored: Cell | None) -> Cell:
        cell, is_complete = wanted.cell, wanted.task.is_complete
        stored = stored or self._find(cell)  # another process may have computed it since
        if stored and is_complete(stored.result):
            self.status.skipped += 1
            return self._store.relocate(stored, cell)
        for twin in self._store.at_other_seeds(cell) if _ignores_seed(wanted) else ():
            if self._counts(twin) and is_complete(twin.result):
                self.status.skipped += 1
                return self._store.copy(twin, cell)
        if cell.key in self.status.killed:
            raise ChildProcessError(KILLED)
        if (path := self._store.path(cell.key)).exists() and not self._force:
            log.warning("%s is damaged or incomplete; computing it again", path)
        self.status.running = cell.key
        self._save()
        computed = self._compute(wanted)
        self.status.computed += 1
        return computed

    def _compute(self, wanted: Wanted) -> Cell:
        cell, job, current = wanted.cell, wanted.job, wanted.job.current
        current.key, current.fits, current.adaptation = cell.key, 0, None
        cell.result = wanted.task.run(cell.key)
        if unread := job.trainer.acting() if job.takes_device() and not current.fits else {}:
            raise InputError(
                f"study={cell.study} trains nothing in a Trainer, so nothing reads {min(unread)}"
            )
        cell.adaptation = current.adaptation
        cell.provenance = {
            "version": __version__,
            "commit": commit(),
            "seed": job.seed,
            "run": self._run.folder.name,
            "finished": datetime.now(UTC).isoformat(),
        }
        self._store.write(cell)
        return self._store.read(cell.key)

    @contextmanager
    def _alone_among_seeds(self, wanted: Wanted) -> Iterator[None]:
        """Of parallel jobs that would compute the same numbers, let the others wait and copy."""
        with ExitStack() as stack:
            if _ignores_seed(wanted) and "seed" in self._run.swept():
                from filelock import FileLock

                lock = FileLock(self._run.folder / "locks" / key_for_any_seed(wanted.cell))
                with suppress(OSError, NotImplementedError):  # without locks, each job computes
                    stack.enter_context(lock)
            yield


def _share(shard: object) -> slice:
    match = re.fullmatch(r"(\d+)/(\d+)", str(shard))
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise InputError(f"shard must be a part of a whole, such as 1/2 or 2/2, not {shard!r}")
    return slice(int(match[1]) - 1, None, int(match[2]))


def _is_mistake(error: Exception) -> bool:
    """In the command. A model that fails its check is a result, which the report keeps listing."""
    return isinstance(error, InputError) and not isinstance(error, InvalidModelError)


def _ignores_seed(wanted: Wanted) -> bool:
    return not (wanted.task.seeded_data or wanted.job.takes_seed())


def _named(cell: Cell) -> str:
    track = {"track": cell.track} if cell.track == "adaptive" else {}
    return " ".join([cell.study, cell.model, *(f"{k}={v}" for k, v in (track | cell.axes).items())])


def _has_own_data(request: Request) -> bool:
    """Whether the job reads anything but our generators and public data."""
    for group, part in (("study", request.study), ("data", request.job.data)):
        if part is not None and (
            not is_ours(full_name(type(part)))
            or any(request.config[group].get(option) for option in getattr(part, "paths", ()))
        ):
            return True
    return False
