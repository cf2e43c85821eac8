"""Running one job: compute the cells that are not yet stored, and record how each went."""

import logging
import re
import subprocess
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

from hcm.bench.job import Job, Study
from hcm.core.errors import InputError, NewerFormatError, describe
from hcm.core.version import __version__
from hcm.results.cell import Cell
from hcm.results.runs import JobStatus
from hcm.results.store import Store

log = logging.getLogger(__name__)


@cache
def _commit() -> str | None:
    """The commit of the checkout that this code runs from, if it does."""
    root = Path(__file__).parents[2]
    if not ((root / ".git").exists() and (root / "train.py").exists()):
        return None
    command = ["git", "-C", str(root), "--no-optional-locks", "describe", "--always", "--dirty"]
    try:
        return subprocess.check_output(
            [*command, "--abbrev=12", "--exclude=*"], text=True, stderr=subprocess.DEVNULL
        ).strip()
    except (OSError, subprocess.CalledProcessError):
        return None


def flatten(config: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, dict):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _stored(store: Store, key: str) -> Cell | None:
    if not store.path(key).exists():
        return None
    try:
        return store.read(key)
    except NewerFormatError:
        raise
    except InputError as error:
        log.warning("%s; computing it again", error)
        return None


def _share(shard: object) -> slice:
    match = re.fullmatch(r"(\d+)/(\d+)", str(shard))
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise InputError(f"shard must be a part of a whole, such as 1/2 or 2/2, not {shard!r}")
    return slice(int(match[1]) - 1, None, int(match[2]))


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
    store, left_out = Store(job.results), tuple(f"{key}." for key in study.not_settings)
    # Networks give slightly other numbers on another kind of device.
    config = config | {"trainer": {"device": job.device_kind()}}
    settings = {key: value for key, value in flatten(config) if not f"{key}.".startswith(left_out)}
    shared: dict[str, Any] = {"study": study.name, "protocol": study.protocol, "settings": settings}
    work = [
        (Cell(model=job.model_name, axes=task.axes, inputs=task.inputs, **shared), task)
        for task in study.tasks(job)
    ]
    own = work[_share(shard)]
    for cell, _ in own:
        axes = (f"{name}={value}" for name, value in cell.axes.items())
        status.cells[cell.key] = " ".join([study.name, cell.model, *axes])
    report()
    cells = {}
    for cell, task in own:
        try:
            if stored := _stored(store, cell.key):
                status.skipped += 1
                cells[cell.key] = stored
                continue
            cell.result = task.run(cell.key)
            cell.provenance = {
                "version": __version__,
                "commit": _commit(),
                "seed": job.seed,
                "finished": datetime.now(UTC).isoformat(),
            }
            store.write(cell)
            cells[cell.key] = store.read(cell.key)
            status.computed += 1
        except Exception as error:
            level = logging.DEBUG if describe(error) in status.failures.values() else logging.ERROR
            log.log(level, "%s: %s", status.cells[cell.key], describe(error), exc_info=True)
            status.failures[cell.key] = describe(error)
        report()
    found = (
        cells.get(cell.key) if cell.key in status.cells else _stored(store, cell.key)
        for cell, _ in work
    )
    return [cell for cell in found if cell]
