"""What each command set out to do, and how far it got: the source of progress and of "missing".

A command has a folder under `runs/`, with `plan.json` and a numbered folder for each job.
"""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from hcm.core.errors import InputError
from hcm.core.storage import read_json, seal, unseal, write_json

FORMAT, VERSION = "hcm-bench run", 1
_NOT_THE_WORK = ("results=", "logger", "launcher=", "hydra")  # overrides that change no cell


@dataclass(kw_only=True)
class JobStatus:
    cells: dict[str, str] = field(default_factory=dict)  # key -> description
    computed: int = 0
    skipped: int = 0
    failures: dict[str, str] = field(default_factory=dict)  # key -> error
    error: str | None = None  # of the job as a whole
    finished: bool = False

    @property
    def progress(self) -> float:
        done = self.computed + self.skipped + len(self.failures)
        return 1.0 if self.finished else done / max(len(self.cells), 1)

    @property
    def succeeded(self) -> bool:
        return self.finished and not self.failures and self.error is None


def _read(path: Path) -> dict[str, Any] | None:
    try:
        return unseal(FORMAT, VERSION, read_json(path), path)
    except InputError:
        return None


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def write_plan(self, jobs: list[list[str]]) -> None:
        """`jobs` holds the overrides of each job."""
        write_json(self.folder / "plan.json", seal(FORMAT, VERSION, {"jobs": jobs}))

    def plan(self) -> list[list[str]]:
        return (_read(self.folder / "plan.json") or {}).get("jobs", [])

    def write_status(self, job: int, status: JobStatus) -> None:
        write_json(self.folder / str(job) / "status.json", seal(FORMAT, VERSION, asdict(status)))

    def status(self, job: int) -> JobStatus:
        return JobStatus(**_read(self.folder / str(job) / "status.json") or {})


def missing(results: Path, stored: set[str]) -> list[dict[str, str]]:
    """What was asked for and is not in `stored`. Of equal jobs, the last that started counts."""
    latest: dict[str, JobStatus] = {}
    for run in map(Run, sorted(results.glob("runs/*/"))):
        for number, overrides in enumerate(run.plan()):
            job = " ".join(
                sorted(o for o in overrides if not o.lstrip("+").startswith(_NOT_THE_WORK))
            )
            status = run.status(number)
            if status.cells or status.finished or job not in latest:
                latest[job] = status
    rows, listed = [], set(stored)
    for job, status in latest.items():
        if status.error is not None or not (status.cells or status.finished):
            state = "not started" if status.error is None else "failed"
            rows.append({"job": job, "cell": "all", "state": state, "error": status.error or ""})
        for key, description in status.cells.items():
            if key not in listed:
                listed.add(key)
                state = "failed" if key in status.failures else "missing"
                error = status.failures.get(key, "")
                rows.append({"job": job, "cell": description, "state": state, "error": error})
    return rows
