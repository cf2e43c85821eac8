"""One progress bar for a whole command, however many processes or machines do the work."""

import sys
import threading

from tqdm import tqdm

from hcm.results.runs import JobStatus, Run

_FORMAT = "{percentage:3.0f}%|{bar}| {n:.1f}/{total} jobs [{elapsed}<{remaining}]"


class Progress:
    """Follows the jobs' status files from a thread."""

    def __init__(self, run: Run, jobs: int) -> None:
        self.run, self._statuses = run, [JobStatus() for _ in range(jobs)]
        terminal = sys.stderr.isatty()
        self._bar = tqdm(
            total=jobs,
            delay=3 if terminal else 30,
            mininterval=0.5 if terminal else 30,
            miniters=0,
            smoothing=0,
            leave=not terminal,
            bar_format=_FORMAT + ("" if terminal else "\n"),
        )
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._thread.start()

    def _follow(self) -> None:
        while not self._stop.wait(1):
            self._refresh()
            self._bar.update(sum(status.progress for status in self._statuses) - self._bar.n)

    def _refresh(self) -> None:
        self._statuses = [
            status if status.finished else self.run.status(job)
            for job, status in enumerate(self._statuses)
        ]

    def close(self) -> list[JobStatus]:
        """Remove the bar, and return how each job ended."""
        self._stop.set()
        self._thread.join()
        self._bar.close()
        self._refresh()
        return self._statuses[: len(self.run.plan())]
