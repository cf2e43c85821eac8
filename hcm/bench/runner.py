"""Running one job: compute the cells that are not yet stored, and record how each went."""

import logging
import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from hcm.bench.job import Job, Study, Task
from hcm.core.errors import InputError, describe
from hcm.core.version import __version__
from hcm.results.cell import Cell
from hcm.results.freshness import absolute, listing
from hcm.results.parts import Part, flatten
from hcm.results.runs import KILLED, JobStatus, commit
from hcm.results.store import Store

log = logging.getLogger(__name__)

_OFFERED = ("model.seed", "model.device", "model.truth")  # by `Job.new_model`, over their defaults


def _share(shard: object) -> slice:
    match = re.fullmatch(r"(\d+)/(\d+)", str(shard))
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise InputError(f"shard must be a part of a whole, such as 1/2 or 2/2, not {shard!r}")
    return slice(int(match[1]) - 1, None, int(match[2]))


def _shared(study: Study, job: Job, config: dict[str, Any]) -> dict[str, Any]:
    """The fields that all of a job's cells have in common."""
    left_out = tuple(f"{key}." for key in study.not_settings)

    def counted(settings: dict[str, Any]) -> dict[str, Any]:
        return {k: v for k, v in settings.items() if not f"{k}.".startswith(left_out)}

    # Networks give slightly other numbers on another kind of device.
    settings = dict(flatten(config)) | {"trainer.device": job.device_kind()}
    settings = counted(settings | (job.fitter.settings() if job.takes_device() else {}))
    targets = {"study": type(study), "data": type(job.data), "model": job.model_factory.func}
    parts, places = dict[str, Part](), dict[str, str]()
    for group, target in targets.items():
        if f"{group}._target_" in settings:
            part = parts[group] = Part.of(group, target)
            part.defaults = {k: v for k, v in counted(part.defaults).items() if k not in _OFFERED}
            paths = (f"{group}.{option}" for option in getattr(target, "paths", ()))
            places |= {key: absolute(settings[key]) for key in paths if settings.get(key)}
    return {
        "study": study.name,
        "protocol": study.protocol,
        "model": job.model_name,
        "settings": settings,
        "parts": parts,
        "places": places,
        "listed": listing(places.values()),
    }


def _compute(cell: Cell, task: Task, job: Job, store: Store) -> Cell:
    if store.path(cell.key).exists():
        log.warning("%s is damaged or incomplete; computing it again", store.path(cell.key))
    job.fitter.begin(cell.key)
    cell.result = task.run(cell.key)
    unread = job.fitter.settings() if job.takes_device() and not job.fitter.fits else {}
    if unread:
        raise InputError(
            f"study={cell.study} trains nothing in a Trainer, so nothing reads {next(iter(unread))}"
        )
    cell.provenance = {
        "version": __version__,
        "commit": commit(),
        "seed": job.seed,
        "finished": datetime.now(UTC).isoformat(),
    }
    store.write(cell)
    return store.read(cell.key)


def run_job(
    study: Study,
    job: Job,
    config: dict[str, Any],
    shard: str,
    status: JobStatus,
    report: Callable[[], None],
) -> list[Cell]:
    """Compute this shard of the job's cells. `config` is all that may determine them.

    A cell that fails does not stop the others. `report` is called whenever `status` has changed.
    The cells returned include those that other shards have stored by then.
    """
    store, shared = Store(job.results), _shared(study, job, config)
    work = [(Cell(axes=task.axes, inputs=task.inputs, **shared), task) for task in study.tasks(job)]
    own = work[_share(shard)]
    at_the_start = [store.find(cell) for cell, _ in own]  # which also gives each its key
    for cell, _ in own:
        axes = (f"{name}={value}" for name, value in cell.axes.items())
        status.cells[cell.key] = " ".join([study.name, cell.model, *axes])
    report()
    cells, mistakes = {}, set()
    for (cell, task), stored in zip(own, at_the_start, strict=True):
        try:
            stored = stored or store.find(cell)  # another process may have computed it since
            if stored and task.is_complete(stored.result):
                cells[cell.key] = store.relocate(stored, cell)
                status.skipped += 1
                continue
            if cell.key in status.killed:
                raise ChildProcessError(KILLED)
            status.running = cell.key
            report()
            cells[cell.key] = _compute(cell, task, job, store)
            status.computed += 1
        except Exception as error:
            level = logging.DEBUG if describe(error) in status.failures.values() else logging.ERROR
            log.log(level, "%s: %s", status.cells[cell.key], describe(error), exc_info=True)
            status.failures[cell.key] = describe(error)
            if isinstance(error, InputError):
                mistakes.add(cell.key)
        status.running = None
    status.refused = bool(mistakes) and mistakes == set(status.cells)
    found = (
        cells.get(cell.key) if cell.key in status.cells else store.find(cell) for cell, _ in work
    )
    return [cell for cell in found if cell]
