"""The two commands. Only this file knows Hydra, and heavy imports wait until they are needed."""

import itertools
import os
import shlex
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from hcm.bench.console import log, log_file, terminal
from hcm.core.errors import InputError, check_int, describe

if TYPE_CHECKING:
    from hcm.results.cell import Cell
    from hcm.results.progress import Progress
    from hcm.results.runs import JobStatus


def _factory(node: DictConfig) -> partial[Any]:
    """`_target_` may name a module in the current folder. That comes last, so it hides nothing."""
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        return hydra.utils.instantiate(node, _partial_=True, _convert_="all")
    except HydraException as error:
        cause = error.__cause__.__cause__ if error.__cause__ else None
        raise InputError(f"cannot load {node.get('_target_')}: {cause or error}") from error


def _build(node: DictConfig | None) -> Any:
    from hcm.bench.job import construct

    return construct(_factory(node)) if node and "_target_" in node else None


class Watcher(Callback):
    """In the process that the user started: writes the plan, and follows the jobs."""

    progress: "Progress | None" = None

    def on_run_start(self, config: DictConfig, **_: Any) -> None:
        self._start(Path(config.hydra.run.dir).parent, [list(config.hydra.overrides.task)])

    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        preset = [f"{key}={values}" for key, values in (config.hydra.sweeper.params or {}).items()]
        parser = OverridesParser.create(GlobalHydra.instance().config_loader())
        choices = {}  # in the order in which Hydra's basic sweeper numbers the jobs
        for override in parser.parse_overrides([*preset, *config.hydra.overrides.task]):
            key, swept = override.get_key_element(), override.is_sweep_override()
            values = (
                override.sweep_string_iterator() if swept else [override.get_value_element_as_str()]
            )
            choices[key] = [f"{key}={value}" for value in values]
        self._start(
            Path(config.hydra.sweep.dir), list(map(list, itertools.product(*choices.values())))
        )

    def _start(self, folder: Path, jobs: list[list[str]]) -> None:
        from hcm.results.progress import Progress
        from hcm.results.runs import Run

        try:
            Run(folder).write_plan(jobs)
        except OSError as error:  # Hydra would turn an exception here into a warning, and go on
            sys.exit(f"error: cannot write results: {describe(error)}")
        Watcher.progress = Progress(Run(folder), len(jobs))


def _compute(cfg: DictConfig, status: "JobStatus", report: Callable[[], None]) -> "list[Cell]":
    from hcm.bench.job import Job
    from hcm.bench.runner import run_job

    config: Any = OmegaConf.to_container(cfg, resolve=True, throw_on_missing=True)
    study, data = _build(cfg.study), _build(cfg.data)
    job = Job(
        model_name=HydraConfig.get().runtime.choices["model"],
        model_factory=_factory(cfg.model),
        data=data,
        seed=check_int("seed", cfg.seed, 0),
        device=cfg.trainer.accelerator,
        threads=check_int("trainer.threads", cfg.trainer.threads, 1),
        results=Path(str(cfg.results)),
    )
    settings = {name: config[name] for name in ("study", "data", "model", "seed")}
    return run_job(study, job, settings, cfg.shard, status, report)


def _job(cfg: DictConfig) -> None:
    """Never raises, because Hydra would show the error only when the whole sweep has ended."""
    from hcm.results.runs import JobStatus, Run

    about: Any = HydraConfig.get()
    status = JobStatus()
    folder, number = Path(about.runtime.output_dir), about.job.get("num", 0)
    run = Run(folder.parent)
    with terminal(), log_file(folder / "job.log"):
        try:
            logger = _build(cfg.logger)
            cells = _compute(cfg, status, partial(run.write_status, number, status))
            if logger is not None:
                from hcm.studies import sections

                config: Any = OmegaConf.to_container(cfg, resolve=True)
                config |= {f"{k}_name": about.runtime.choices[k] for k in ("model", "study")}
                logger.log(
                    cells,
                    config,
                    sections,
                    sweep=run.folder.name,
                    job=number,
                    failed=bool(status.failures),
                )
            if about.mode.name == "RUN" and cells:
                from hcm.report.groups import summary

                log.info("%s", summary(cells))
        except Exception as error:
            status.error = describe(error)
            log.error("%s", status.error, exc_info=True)
        status.finished = True
        with suppress(OSError):  # a job without a final status counts as unfinished
            run.write_status(number, status)


def _evaluate(cfg: DictConfig) -> None:
    if cfg.checkpoint is not None:
        from hcm.bench.rescoring import rescore

        if not cfg.get("data"):
            raise InputError("say what to score the checkpoint on: data=file data.path=FILE")
        data = _build(cfg.data)
        from hcm.training import load_checkpoint

        scores = rescore(load_checkpoint(str(cfg.checkpoint)), data, check_int("seed", cfg.seed, 0))
        print(scores.to_string(index=False))
    elif cfg.dashboard is not None:
        from hcm.studies.dashboard import publish

        print(f"Published {publish(str(cfg.dashboard))}")
    else:
        from hcm.studies.report import write_report

        page, warnings = write_report(str(cfg.results), published=cfg.published)
        for warning in warnings:
            log.warning("%s", warning)
        print(f"Wrote {page}")


def _arguments(words: list[str]) -> list[str]:
    """Accept -m anywhere, and leave a model's options for the model itself to check.

    In a sweep over models, Hydra would check them against the default model's.
    """
    words = sorted(words, key=lambda word: word not in ("-m", "--multirun"))
    return [f"++{word}" if word.startswith("model.") and "=" in word else word for word in words]


def _run(task: Callable[[DictConfig], None], config_name: str) -> int:
    """Run under Hydra, and return the exit status. HYDRA_FULL_ERROR=1 shows tracebacks."""
    sys.argv[1:] = _arguments(sys.argv[1:])
    verbose = os.environ.get("HYDRA_FULL_ERROR") == "1"
    os.environ["HYDRA_FULL_ERROR"] = "1"  # so that errors come here
    try:
        hydra.main(config_path="pkg://hcm.conf", config_name=config_name, version_base="1.3")(
            task
        )()
    except KeyboardInterrupt:
        log.error("interrupted; the same command goes on from the stored cells")
        return 130
    except Exception as error:
        if verbose:
            raise
        ours = isinstance(error, HydraException | OmegaConfBaseException)
        log.error("%s", _hydra_message(error) if ours else describe(error))
        return 1
    finally:
        if not verbose:
            del os.environ["HYDRA_FULL_ERROR"]
    return 0


def _hydra_message(error: Exception) -> str:
    text = " ".join(str(error).partition("Config search path")[0].partition("See https")[0].split())
    if type(error).__name__ == "OverrideParseException":
        text += """; quote a value with special characters twice, as in "data.path='a (1).txt'\""""
    return text


def train() -> None:
    """hcm-train: run a job, a sweep or a named experiment."""
    with terminal():
        code = _run(_job, "train")
        progress, Watcher.progress = Watcher.progress, None
        if progress is not None:
            statuses = progress.close()
            bad = sum(not status.succeeded for status in statuses)
            computed = sum(status.computed for status in statuses)
            results = shlex.quote(str(progress.run.folder.parents[1]))
            report = "python evaluate.py" if sys.argv[0].endswith(".py") else "hcm-evaluate"
            if not bad or len(statuses) > 1:
                log.info(
                    "%s computed, %d already stored%s. For the report: %s results=%s",
                    "1 cell" if computed == 1 else f"{computed} cells",
                    sum(status.skipped for status in statuses),
                    f"; {bad} of {len(statuses)} jobs failed or did not finish" if bad else "",
                    report,
                    results,
                )
            code = code or int(bad > 0)
    sys.exit(code)


def evaluate() -> None:
    """hcm-evaluate: write the report, score a checkpoint, or publish the dashboard."""

    def task(cfg: DictConfig) -> None:
        try:
            _evaluate(cfg)
        except InputError as error:  # Hydra would add a line of its own
            log.error("%s", error)
            sys.exit(1)

    with terminal():
        sys.exit(_run(task, "evaluate"))
