"""One job from its settings to its status, once Hydra has composed them."""

import logging
import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hcm.bench.console import log_file, terminal
from hcm.bench.fitting import Fitter
from hcm.bench.job import Job
from hcm.bench.logbook import open_logbook
from hcm.bench.options import construct
from hcm.bench.runner import run_job
from hcm.core.errors import InputError, check_int, describe
from hcm.results.cell import Cell
from hcm.results.runs import About, JobStatus, Run

if TYPE_CHECKING:
    from hcm.report.blocks import Sections

log = logging.getLogger(__name__)


@dataclass(kw_only=True)
class Session:
    """`configure` resolves and checks the settings. `factory` loads the class in a part of them."""

    run: Run
    number: int
    choices: dict[str, Any]  # the option chosen from each config group
    overrides: list[str]
    configure: Callable[[], dict[str, Any]]
    factory: Callable[[dict[str, Any]], partial[Any]]
    peers: Callable[[str], partial[Any]]
    sections: "Sections"
    is_alone: bool  # not part of a sweep
    is_searched: bool  # its sweeper makes up jobs as it goes, from what the last ones returned

    def execute(self) -> float | None:
        """Returns the mean validation bits. Never raises: Hydra would keep it until the end."""
        before = self.run.status(self.number)  # of an earlier try, if its process was killed
        status = JobStatus(process=os.getpid(), killed=before.killed, overrides=self.overrides)
        report = partial(self.run.write_status, self.number, status)
        bits = None
        with terminal(), log_file(self.run.folder / str(self.number) / "job.log"):
            try:
                if before.finished and before.error:
                    raise ChildProcessError(before.error)
                report()
                bits = self._compute(status, report)
            except Exception as error:
                status.error = describe(error)
                status.refused = isinstance(error, InputError) and not status.cells
                log.error("%s", status.error, exc_info=True)
        status.finished = True
        report()
        return math.inf if self.is_searched and not status.succeeded else bits

    def _build(self, node: dict[str, Any] | None) -> Any:
        return construct(self.factory(node)) if node and "_target_" in node else None

    def _fitter(self, config: dict[str, Any]) -> Fitter:
        options = {
            k: v for k, v in config["trainer"].items() if k not in ("accelerator", "threads")
        }
        callbacks = {}
        for name, node in (config.get("callbacks") or {}).items():
            if node is not None:
                if not (isinstance(node, dict) and "_target_" in node):
                    raise InputError(f"callbacks.{name} needs a _target_, the callback's class")
                callbacks[name] = self.factory(node)
        fitter = Fitter(options=options, callbacks=callbacks)
        fitter.check()
        return fitter

    def _compute(self, status: JobStatus, report: Callable[[], None]) -> float | None:
        config = self.configure()
        study = self._build(config["study"])
        job = Job(
            model_name=self.choices["model"],
            model_factory=self.factory(config["model"]),
            fitter=self._fitter(config),
            data=self._build(config.get("data")),
            seed=check_int("seed", config["seed"], 0),
            device=config["trainer"]["accelerator"],
            threads=check_int("trainer.threads", config["trainer"]["threads"], 1),
            results=Path(str(config["results"])),
            peers=self.peers,
            is_searched=self.is_searched,
        )
        about = About(
            name=self._name(),
            sweep=self.run.folder.name,
            number=self.number,
            config=config | {f"{key}_name": self.choices[key] for key in ("model", "study")},
        )
        settings = {name: config.get(name) or {} for name in ("study", "data", "model")}
        logger = self.factory(config["logger"]) if config.get("logger") else None
        with open_logbook(logger, about) as job.fitter.logbook:
            cells = run_job(
                study, job, settings | {"seed": job.seed}, config["shard"], status, report
            )
            job.fitter.logbook.record(cells, self.sections, failed=bool(status.failures))
        if self.is_alone and cells:
            from hcm.report.groups import summary

            log.info("%s", summary(cells))
        bits = _validation_bits(cells)
        if self.is_searched and bits is None and not status.failures:
            raise InputError(f"study={study.name} gives no validation bits here to search by")
        return bits

    def _name(self) -> str:
        """The model, and the overrides in which this job differs from others of its sweep."""
        swept = self.run.swept()
        own = (each.lstrip("+") for each in self.overrides)
        shown = [o for o in own if o.partition("=")[0] in swept and not o.startswith("model=")]
        return " ".join([self.choices["model"], *shown])


def _validation_bits(cells: list[Cell]) -> float | None:
    bits = [row.get("validation_bits") for cell in cells for row in cell.result.get("rows", [])]
    return None if not bits or None in bits else sum(bits) / len(bits)
