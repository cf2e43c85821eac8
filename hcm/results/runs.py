"""What each command set out to do, and how far it got: the source of progress and of "missing".

A command has a folder under `runs/`, with `plan.json` and a numbered folder for each job.
"""

import shlex
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from hcm.core.errors import InputError
from hcm.core.storage import read_json, seal, unseal, write_json

FORMAT, VERSION = "hcm-bench run", 2
KILLED = "its process was killed, perhaps for want of memory: try fewer hydra.launcher.n_jobs"
_NOT_THE_WORK = ("results=", "logger", "launcher=", "hydra", "force=")  # change no cell


@cache
def commit() -> str | None:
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


@dataclass(kw_only=True)
class About:
    """A job, as loggers name and describe it."""

    differences: list[str]  # the overrides in which it differs from the other jobs of its sweep
    sweep: str
    number: int
    config: dict[str, Any]  # with `model_name` and `study_name`
    has_own_data: bool  # it reads anything but our generators and public data

    @property
    def name(self) -> str:
        shown = (each for each in self.differences if not each.startswith("model="))
        return " ".join([self.config["model_name"], *shown])


@dataclass(kw_only=True)
class JobStatus:
    cells: dict[str, str] = field(default_factory=dict)  # key -> description
    computed: int = 0
    skipped: int = 0
    failures: dict[str, str] = field(default_factory=dict)  # key -> error
    error: str | None = None  # of the job as a whole
    finished: bool = False
    refused: bool = False  # a setting or a file could not be used, so nothing was computed
    overrides: list[str] = field(default_factory=list)
    process: int | None = None
    running: str | None = None  # the key of the cell that is being computed
    killed: list[str] = field(default_factory=list)  # the keys of cells whose process was killed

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

    def write_plan(self, jobs: list[list[str]], swept: list[str], command: str = "") -> None:
        """`jobs` holds the overrides of each job, and `swept` the keys in which they differ."""
        plan = {"jobs": jobs, "swept": swept, "command": command}
        write_json(self.folder / "plan.json", seal(FORMAT, VERSION, plan))

    def withdraw(self) -> None:
        """Drop the plan of a command that was refused before any job began."""
        if not any(status.process for _, status in self.jobs()):
            with suppress(OSError):
                self.write_plan([], [])

    def swept(self) -> list[str]:
        return (_read(self.folder / "plan.json") or {}).get("swept", [])

    def commands(self) -> list[str]:
        """The command as it was typed or, if the plan lacks that, one for each job."""
        if typed := (_read(self.folder / "plan.json") or {}).get("command"):
            return [typed]
        return [shlex.join(["hcm-train", *overrides]) for overrides, _ in self.jobs()]

    def cell_keys(self) -> set[str]:
        """Of the cells that its jobs asked for."""
        return {key for _, status in self.jobs() for key in status.cells}

    def plan(self) -> list[list[str]]:
        return (_read(self.folder / "plan.json") or {}).get("jobs", [])

    def write_status(self, job: int, status: JobStatus) -> None:
        """Never fails: the cells are the record, and a job without one counts as unfinished."""
        with suppress(OSError):
            document = seal(FORMAT, VERSION, asdict(status))
            write_json(self.folder / str(job) / "status.json", document)

    def status(self, job: int) -> JobStatus:
        body = _read(self.folder / str(job) / "status.json") or {}
        # Version 1 did not tell a refusal from other errors before the first cell.
        body.setdefault("refused", bool(body.get("error") and not body["cells"]))
        return JobStatus(**body)

    def jobs(self) -> list[tuple[list[str], JobStatus]]:
        """The overrides and the status of each job. A search knows the former only as it goes."""
        statuses = [(planned, self.status(job)) for job, planned in enumerate(self.plan())]
        return [(planned or status.overrides, status) for planned, status in statuses]

    def record_kill(self, process: int) -> bool:
        """Note in its job's status that a process was killed. False if it had begun no job."""
        for job, (_, status) in enumerate(self.jobs()):
            if status.process == process and not status.finished:
                if status.running is None:
                    status.error, status.finished = KILLED, True
                else:
                    status.killed.append(status.running)
                status.process = None
                self.write_status(job, status)
                return True
        return False


def _runs(results: Path) -> list[Run]:
    return [Run(folder) for folder in sorted(results.glob("runs/*/"))]


def last_asked(results: Path) -> dict[str, str]:
    """For each cell's key, the time stamp of the last command that asked for it."""
    return {key: run.folder.name for run in _runs(results) for key in run.cell_keys()}


def commands(results: Path, keys: Iterable[str]) -> list[str]:
    """The command lines that last asked for these cells, oldest first."""
    asked = last_asked(results)
    runs = sorted({asked[key] for key in keys if key in asked})
    lines = (line for name in runs for line in Run(results / "runs" / name).commands())
    return list(dict.fromkeys(lines))


def missing(results: Path, stored: set[str]) -> list[dict[str, str]]:
    """What was asked for and is not in `stored`. Of equal jobs, the last that started counts.

    A refused job is a mistake in its command. It is listed only while that is the last command,
    and only if other jobs of it ran.
    """
    latest: dict[str, JobStatus] = {}
    runs = _runs(results)
    for run in runs:
        jobs = run.jobs()
        partly_ran = run is runs[-1] and any(s.cells and not s.refused for _, s in jobs)
        for overrides, status in jobs:
            job = " ".join(
                sorted(o for o in overrides if not o.lstrip("+").startswith(_NOT_THE_WORK))
            )
            if status.refused and not partly_ran:
                continue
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
