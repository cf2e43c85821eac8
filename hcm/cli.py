"""The two commands. Only this file knows Hydra, and heavy imports wait until they are needed."""

import atexit
import gc
import itertools
import math
import os
import re
import shlex
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING, Any

import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException, MissingConfigException
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from hcm.bench import arguments
from hcm.bench.console import Progress, if_slow, log, terminal
from hcm.core.errors import InputError, check_int, describe, did_you_mean
from hcm.core.storage import remove_abandoned
from hcm.data.catalogue import ENTRIES
from hcm.results.runs import Run

if TYPE_CHECKING:
    from hcm.bench.runner import Request

_GROUPS = ("study", "data", "model", "trainer", "callbacks", "logger", "launcher", "experiment")
_OPTUNA = "hydra/sweeper/optuna"
_TRAIN_KEYS = (*_GROUPS, "results", "track", "seed", "force", "shard", "online_decay")
_EVALUATE_KEYS = (
    *("study", "data", "results", "published", "checkpoint", "architecture", "dashboard", "seed"),
    *("model", "track"),
)


def _factory(node: Any) -> partial[Any]:
    """`_target_` may name a module in the current folder. That comes last, so it hides nothing."""
    if "_target_" not in node:
        raise InputError(
            f"the config with {', '.join(map(str, node)) or 'nothing'} names no class: give it "
            "a _target_, or for an nn.Module the line `defaults: [torch, _self_]`"
        )
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        return hydra.utils.instantiate(node, _partial_=True, _convert_="all")
    except HydraException as error:
        cause = error.__cause__.__cause__ if error.__cause__ else None
        raise InputError(f"cannot load {node.get('_target_')}: {cause or error}") from error


def _settings(cfg: DictConfig, known: tuple[str, ...]) -> dict[str, Any]:
    _refuse_hidden_configs()
    try:
        config: Any = OmegaConf.to_container(cfg, resolve=True, throw_on_missing=True)
    except MissingMandatoryValue as error:
        raise InputError(f"{error.full_key} has no default: add {error.full_key}=VALUE") from error
    referred_to = re.findall(r"\$\{(?:[\w.]+:)?(\w+)", OmegaConf.to_yaml(cfg))
    arguments.check_keys(config, known, referred_to)
    return config


def _refuse_hidden_configs() -> None:
    """Hydra takes our config where a user's folder has one of the same name, and says nothing."""
    about: Any = HydraConfig.get()
    folders = [Path(each.path) for each in about.runtime.config_sources if each.schema == "file"]
    if not folders:
        return
    loader = GlobalHydra.instance().config_loader()
    overrides = [*about.overrides.hydra, *about.overrides.task]
    used = loader.compute_defaults_list(about.job.config_name, overrides, RunMode.RUN)
    for name in (each.config_path for each in used.defaults if not each.primary):
        arguments.check_not_hidden(f"{name}.yaml", folders)


def _is_search(about: Any) -> bool:
    """Whether the sweeper, like Optuna's, makes up its jobs as it goes."""
    return about.mode.name == "MULTIRUN" and not about.sweeper._target_.endswith("BasicSweeper")


class Watcher(Callback):
    """In the process that the user started: writes the plan, and follows the jobs."""

    progress: Progress | None = None
    command = ""  # as it was typed
    cleanup = ExitStack()

    def on_run_start(self, config: DictConfig, **_: Any) -> None:
        self._start(Path(config.hydra.run.dir).parent, [list(config.hydra.overrides.task)], [])

    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        from hcm.bench.workers import isolated_workers, visible_gpus

        sweeper, folder = config.hydra.sweeper, Path(config.hydra.sweep.dir)
        preset = [f"{key}={values}" for key, values in (sweeper.get("params") or {}).items()]
        parser = OverridesParser.create(GlobalHydra.instance().config_loader())
        parsed = parser.parse_overrides([*preset, *config.hydra.overrides.task])
        overrides = {each.get_key_element(): each for each in parsed}  # in the sweeper's order
        swept = [key.lstrip("+") for key, each in overrides.items() if each.is_sweep_override()]
        if _is_search(config.hydra):
            jobs: list[list[str]] = [[] for _ in range(sweeper.get("n_trials", 0))]
        else:
            choices = [
                [f"{key}={value}" for value in each.sweep_string_iterator()]
                if each.is_sweep_override()
                else [f"{key}={each.get_value_element_as_str()}"]
                for key, each in overrides.items()
            ]
            jobs = list(map(list, itertools.product(*choices)))
        self._start(folder, jobs, swept)
        names_gpu = any("cuda:" in word for word in [config.trainer.accelerator, *sys.argv])
        gpus = [] if names_gpu else visible_gpus()
        Watcher.cleanup.enter_context(isolated_workers(Run(folder).record_kill, gpus))

    def on_multirun_end(self, config: DictConfig, **_: Any) -> None:
        if config.get("logger") and Watcher.progress is not None:
            from hcm.bench.logbook import log_leaderboard

            results = Path(str(config.results))
            log_leaderboard(_factory(config.logger), Watcher.progress.run, results)

    def _start(self, folder: Path, jobs: list[list[str]], swept: list[str]) -> None:

        try:
            remove_abandoned(
                folder.parents[1], "cells", "checkpoints", "report", "runs/*", "runs/*/*"
            )
            Run(folder).write_plan(jobs, swept, Watcher.command)
        except OSError as error:  # Hydra would turn an exception here into a warning, and go on
            sys.exit(f"error: cannot write results: {describe(error)}")
        Watcher.progress = Progress(Run(folder), len(jobs))


def _built(node: dict[str, Any] | None) -> Any:
    from hcm.results.parts import construct

    return construct(_factory(node)) if node and "_target_" in node else None


def _option(group: str, name: str) -> dict[str, Any]:
    """What GROUP=NAME stands for, without the command's overrides."""
    node: Any = OmegaConf.to_container(hydra.compose(f"{group}/{name}")[group], resolve=True)
    return node


def _is_one_recording(data: Any, seed: int) -> bool:
    """Whether a source holds named sequences, as a file does, and so has the same study."""
    from hcm.data.source import SequenceSource, split_of

    is_single = isinstance(data, SequenceSource) and data.replicates() == [{}]
    return is_single and split_of(data, {}, seed).reading is not None


def _request(cfg: DictConfig) -> "Request":
    """Resolve a job's config into values and objects. Nothing below this needs Hydra."""
    from hcm.bench.fitting import TrainerSettings
    from hcm.bench.job import Job
    from hcm.bench.runner import Request
    from hcm.studies import sections

    about: Any = HydraConfig.get()
    config, choices = _settings(cfg, _TRAIN_KEYS), dict(about.runtime.choices)
    model = _factory(config["model"])
    options, callbacks = dict(config["trainer"]), config.get("callbacks") or {}
    device, threads = options.pop("accelerator"), options.pop("threads")
    for name, node in callbacks.items():
        if node is not None and not (isinstance(node, dict) and "_target_" in node):
            raise InputError(f"callbacks.{name} needs a _target_, the callback's class")
    callbacks = {name: _factory(node) for name, node in callbacks.items() if node is not None}
    trainer = TrainerSettings(options=options, callbacks=callbacks)
    seed = check_int("seed", config["seed"], 0)
    data = _built(config.get("data"))
    named = any(each.startswith(("study=", "study._target_=")) for each in about.overrides.task)
    if choices["study"] == "benchmark" and not named and _is_one_recording(data, seed):
        kept = {k: v for k, v in config["study"].items() if k not in ("_target_", "kl_sample")}
        choices["study"], config["study"] = "own_file", _option("study", "own_file") | kept
    study = _built(config["study"])
    job = Job(
        model_name=choices["model"],
        model_factory=model,
        data=data,
        seed=seed,
        results=Path(str(config["results"])),
        device=device,
        threads=check_int("trainer.threads", threads, 1),
        trainer=trainer,
        references={
            name: _factory(_option("model", name)) for name in getattr(study, "references", ())
        },
        is_searched=_is_search(about),
    )
    logger = _factory(config["logger"]) if config.get("logger") else None
    return Request(
        config=config,
        study_name=choices["study"],
        study=study,
        job=job,
        logger=logger,
        sections=sections,
    )


def _job(cfg: DictConfig) -> float | None:
    """Run one job. A sweeper that searches gets its mean validation bits."""
    from hcm.bench.runner import Runner

    about: Any = HydraConfig.get()
    run = Run(Path(about.runtime.output_dir).parent)
    runner = Runner(run, about.job.get("num", 0), list(about.overrides.task))
    with runner.recording():
        runner.begin()
        runner.run(_request(cfg))
        if about.mode.name == "RUN" and runner.cells:
            from hcm.report.groups import summary

            log.info("%s", summary(runner.cells))
    failed = _is_search(about) and not runner.status.succeeded
    return math.inf if failed else runner.validation_bits()


def _rescore(config: dict[str, Any]) -> str:
    from hcm.bench.rescoring import data_for, rescore

    if not config.get("data"):
        raise InputError("say what to score the checkpoint on: data=file data.path=FILE")
    typed = [each.lstrip("+").partition("=")[0] for each in HydraConfig.get().overrides.task]
    checkpoint = Path(str(config["checkpoint"]))
    options = [key.split(".")[1] for key in typed if key.startswith("data.")]
    data = data_for(checkpoint, _factory(config["data"]), options)
    from hcm.training import load_checkpoint

    name = config["architecture"]
    model = load_checkpoint(checkpoint, architecture=name and _factory({"_target_": name}).func)
    results = Path(str(config["results"])) if "results" in typed else None
    seed = check_int("seed", config["seed"], 0)
    return rescore(model, data, seed, results, track=config["track"]).to_string(index=False)


def _evaluate(config: dict[str, Any]) -> str:
    if config["checkpoint"] is not None:
        with if_slow("Loading and scoring the checkpoint."):
            return _rescore(config)
    if config["dashboard"] is not None:
        from hcm.studies.dashboard import publish

        return f"Published {publish(str(config['dashboard']))}"
    from hcm.studies.report import write_report

    with if_slow("Writing the report."):
        page, warnings = write_report(str(config["results"]), published=config["published"])
    for warning in warnings:
        log.warning("%s", warning)
    return f"Wrote {page}"


def _program(command: str) -> str:
    """How the user calls "train" or "evaluate"."""
    return f"python {command}.py" if sys.argv[0].endswith(".py") else f"hcm-{command}"


def _help(config_name: str) -> str:
    """What Hydra would print. It takes a second longer, as it copies all configs for each group."""
    with hydra.initialize_config_module("hcm.conf", version_base="1.3"):
        cfg = hydra.compose(config_name, return_hydra_config=True)
    settings = OmegaConf.masked_copy(cfg, [str(key) for key in cfg if key != "hydra"])
    return Template(cfg.hydra.help.template).substitute(
        APP_CONFIG_GROUPS=arguments.groups(ENTRIES), CONFIG=OmegaConf.to_yaml(settings)
    )


def _run(task: Callable[[DictConfig], Any], config_name: str) -> int:
    """Run under Hydra, and return the exit status. HYDRA_FULL_ERROR=1 shows tracebacks."""
    atexit.register(gc.freeze)  # or the exit goes over every object of every import, many times
    for name in ENTRIES:
        data = {"_target_": "hcm.data.catalogue.source.PublicData", "name": name}
        node = {"defaults": ["_self_", {"override /model": "hcm_flexible"}], "data": data}
        ConfigStore.instance().store(group="data", name=name, node=node, package="_global_")
    Watcher.command = f"{_program(config_name)} {shlex.join(sys.argv[1:])}"
    sys.argv[1:] = arguments.prepare(sys.argv[1:])
    OmegaConf.register_new_resolver("experiments", arguments.experiments, replace=True)
    if sys.argv[1:] in (["--help"], ["-h"]):
        print(_help(config_name))
        return 0
    verbose = os.environ.get("HYDRA_FULL_ERROR") == "1"
    os.environ["HYDRA_FULL_ERROR"] = "1"  # so that errors come here
    main = hydra.main(config_path="pkg://hcm.conf", config_name=config_name, version_base="1.3")
    try:
        with Watcher.cleanup:
            main(task)()
    except KeyboardInterrupt:
        log.error("interrupted; the same command goes on from the stored results")
        return 130
    except Exception as error:
        if verbose:
            raise
        of_hydra = isinstance(error, HydraException | OmegaConfBaseException)
        log.error("%s", _hydra_message(error) if of_hydra else describe(error))
        if of_hydra and Watcher.progress is not None:
            Watcher.progress.run.withdraw()
        return 1
    finally:
        if not verbose:
            del os.environ["HYDRA_FULL_ERROR"]
    return 0


def _hydra_message(error: Exception) -> str:
    if isinstance(error, MissingConfigException) and error.missing_cfg_file == _OPTUNA:
        return "hydra/sweeper=optuna needs pip install '.[optuna]' in your hcm-bench checkout"
    text = " ".join(str(error).partition("Config search path")[0].partition("See https")[0].split())
    if type(error).__name__ == "OverrideParseException":
        text += """; quote a value with special characters twice, as in "data.path='a (1).txt'\""""
    unknown = re.match(r"Could not override '([^']+)'", text)
    node = getattr(error.__cause__, "parent_node", None)
    if unknown and isinstance(node, DictConfig):
        prefix = node._get_full_key("")
        keys = [f"{prefix}.{key!s}".lstrip(".") for key in node if key not in ("_target_", "hydra")]
        known = keys if prefix else [*keys, "experiment", "launcher"]
        return f"there is no setting {unknown[1]}: {did_you_mean(unknown[1], known)}"
    return text


def _sum_up(progress: Progress) -> bool:
    """Say what the command did, and return whether every job succeeded."""
    statuses = progress.close()
    bad = sum(not status.succeeded for status in statuses)
    computed = sum(status.computed for status in statuses)
    if statuses and (not bad or len(statuses) > 1):
        log.info(
            "%s computed, %d already stored%s. For the report: %s results=%s",
            "1 cell" if computed == 1 else f"{computed} cells",
            sum(status.skipped for status in statuses),
            f"; {bad} of {len(statuses)} jobs failed or did not finish" if bad else "",
            _program("evaluate"),
            shlex.quote(str(progress.run.folder.parents[1])),
        )
    if (best := progress.run.folder / "optimization_results.yaml").exists():
        found = OmegaConf.load(best)
        settings = " ".join(f"{k.lstrip('+')}={v}" for k, v in found.best_params.items())
        log.info("The fewest validation bits, %.4f, came with %s", found.best_value, settings)
    return not bad


def train() -> None:
    """hcm-train: run a job, a sweep or a named experiment."""
    with terminal():
        code = _run(_job, "train")
        progress, Watcher.progress = Watcher.progress, None
        succeeded = progress is None or _sum_up(progress)
    sys.exit(code or int(not succeeded))


def evaluate() -> None:
    """hcm-evaluate: write the report, score a checkpoint, or publish the dashboard."""

    def task(cfg: DictConfig) -> None:
        try:
            print(_evaluate(_settings(cfg, _EVALUATE_KEYS)))
        except InputError as error:  # Hydra would add a line of its own
            log.error("%s", error)
            sys.exit(1)

    with terminal():
        sys.exit(_run(task, "evaluate"))
