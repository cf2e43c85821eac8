"""A job as one wandb run: losses as they happen, then a view of its cells, which are the record.

A sweep gets one more run, with the leaderboard of all its models.
"""

import io
import logging
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import wandb
from PIL import Image

from hcm.core.errors import InputError, check_choice, check_flag
from hcm.report import blocks, run_views
from hcm.report.groups import group
from hcm.report.style import house_style
from hcm.results.cell import Cell
from hcm.results.runs import About, commit

_MOST_ROWS = 10_000
# Offline, these would contact addresses outside.
_NO_PROBING = {"x_disable_stats": True, "x_disable_meta": True, "x_disable_machine_info": True}
# These would upload the command line and the user's changes to their code.
_NO_COMMAND = {"x_disable_meta": True, "save_code": False, "disable_git": True}
# Where wandb stages tables and checkpoints, and caches them. By default, in the user's home.
_FOLDERS = {"WANDB_DATA_DIR": "staging", "WANDB_CACHE_DIR": "cache"}
log = logging.getLogger(__name__)


def _library_settings() -> Any:
    """wandb's own reading of its files and variables, such as what `wandb offline` stored."""
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    return wandb.setup(wandb.Settings(silent=True)).settings


def has_key() -> bool:
    """Ask wandb, which alone knows where `wandb login` keeps one."""
    settings = _library_settings()
    chosen, settings.mode = settings.mode, "online"  # offline, wandb would not look
    try:
        return wandb.login(prompt=False, verify=False)
    except wandb.Error as error:
        raise InputError(f"wandb cannot use its key: {error}") from error
    finally:
        settings.mode = chosen


def _views(cells: list[Cell], sections: blocks.Sections) -> Iterator[dict[str, Any]]:
    """The section's points one by one, and then its tables and figures."""
    study, media = cells[0].study, dict[str, Any]()
    for block in sections.blocks_of(study, cells):
        if isinstance(block, blocks.Points):
            for point in block.points:
                yield {k if k == "length" else f"{study}/{k}": v for k, v in point.items()}
        elif isinstance(block, blocks.Table | blocks.Figure):
            name = f"{study}/{block.name}".replace(f"_{cells[0].label}", "")
            if isinstance(block, blocks.Figure):
                buffer = io.BytesIO()
                block.drawing.savefig(buffer, format="png")
                media[name] = wandb.Image(Image.open(buffer), caption=block.caption)
            elif not block.frame.empty:
                media[name] = wandb.Table(dataframe=_uniform(block.frame.head(_MOST_ROWS)))
    yield media


def _uniform(frame: pd.DataFrame) -> pd.DataFrame:
    """wandb wants one type per column, and text for their names."""
    mixed = frame.select_dtypes(exclude=["number", "bool"]).columns
    text = {name: frame[name].astype(object).fillna("").map(str) for name in mixed}
    return pd.DataFrame({str(name): text.get(name, frame[name]) for name in frame})


class WandbRun:
    def __init__(self, run: Any, checkpoints: Path | None, *, hide: bool) -> None:
        """`checkpoints` is the results folder, if its checkpoints are to be uploaded.

        With `hide`, only scores are logged: a study's tables and figures may spell the data.
        """
        self._hide = hide
        self._run, self._checkpoints, self.failed = run, checkpoints, True
        self._fits = self._steps = 0
        self._defined: set[str] = set()
        run.define_metric("length")
        run.define_metric("training/step")
        run.define_metric("*", step_metric="length")

    def new_fit(self) -> Callable[[Mapping[str, float], int], None]:
        """Takes the losses of one more fit. The steps of a job's fits are counted on."""
        fit, before = self._fits, self._steps
        self._fits += 1

        def receive(metrics: Mapping[str, float], step: int) -> None:
            self._steps = max(self._steps, before + step + 1)
            point = {f"training/{k}": v for k, v in {**metrics, "fit": fit}.items()}
            for name in point.keys() - self._defined:
                self._run.define_metric(name, step_metric="training/step")
                self._defined.add(name)
            self._run.log(point | {"training/step": before + step})

        return receive

    def record(self, cells: list[Cell], sections: blocks.Sections, *, failed: bool) -> None:
        for each in group(cells):
            for point in run_views.curves(each.cells, sections.metric_prefix(each.study)):
                self._run.log(point)
            with house_style():
                for view in () if self._hide else _views(each.cells, sections):
                    self._run.log(view)
        kept = {row.get("checkpoint") for cell in cells for row in cell.result.get("rows", [])}
        if self._checkpoints is not None:
            for name in sorted(kept - {None}):
                self._run.log_artifact(self._checkpoints / name, Path(name).stem, type="model")
        self.failed = failed

    def rank(self, cells: list[Cell]) -> None:
        boards = run_views.leaderboards(cells, hide=self._hide)
        self._run.log(
            {f"leaderboard/{k}": wandb.Table(dataframe=_uniform(v)) for k, v in boards.items()}
        )
        self.failed = False


@contextmanager
def _folders_under(root: Path) -> Iterator[None]:
    """Keep all of wandb's files together, but for those that the user has placed."""
    unset = {name: folder for name, folder in _FOLDERS.items() if name not in os.environ}
    os.environ.update({name: str(root.resolve() / "wandb" / each) for name, each in unset.items()})
    try:
        yield
    finally:
        for name in unset:
            del os.environ[name]


class WandbLogger:
    """The options are the keys of conf/logger/wandb.yaml."""

    def __init__(
        self,
        *,
        project: str | None = None,
        entity: str | None = None,
        group: str | None = None,
        mode: str | None = None,
        data: bool = False,
        checkpoint: bool = False,
    ) -> None:
        self.project, self.entity, self.group = project, entity, group
        self.mode = check_choice("logger.mode", mode, (None, "online", "offline", "disabled"))
        self.data = check_flag("logger.data", data)
        self.checkpoint = check_flag("logger.checkpoint", checkpoint)

    def choose_mode(self) -> str:
        mode = self.mode or _library_settings().mode
        return mode if mode != "online" or has_key() else "offline"

    @contextmanager
    def open(self, about: About) -> Iterator[WandbRun | None]:
        """The job's run, or None if wandb is disabled."""
        results = Path(str(about.config["results"]))
        root = Path(os.environ.get("WANDB_DIR") or results).expanduser()
        hide = about.has_own_data and not self.data
        with _folders_under(root):
            if (mode := self.choose_mode()) == "disabled":
                yield None
                return
            if about.number == 0 and mode != (self.mode or _library_settings().mode):
                log.warning(
                    "No wandb key found, so runs are kept offline. To upload them: wandb login, "
                    "then wandb sync %s/wandb/offline-run-*", root,
                )  # fmt: skip
            run = self._start(about, mode, root, hide=hide)
            view = WandbRun(run, results if self.checkpoint else None, hide=hide)
            try:
                yield view
            finally:
                run.finish(exit_code=int(view.failed))

    def _start(self, about: About, mode: Any, root: Path, *, hide: bool) -> Any:
        settings: dict[str, Any] = {"silent": True, "console": "off"}
        settings |= ({} if mode == "online" else _NO_PROBING) | (_NO_COMMAND if hide else {})
        if hide:
            shown = run_views.harmless_overrides(about.differences, about.config, about.number)
            about = replace(about, differences=shown, config=run_views.without_data(about.config))
        library = _library_settings()
        try:
            root.mkdir(parents=True, exist_ok=True)
            return wandb.init(
                project=str(self.project or library.project or "hcm-bench"),
                entity=self.entity and str(self.entity),
                group=str(self.group or library.run_group or about.sweep),
                name=about.name,
                job_type=about.config["study_name"],
                config=about.config | {"commit": commit()},
                dir=root,
                mode=mode,
                reinit="create_new",
                settings=wandb.Settings(**settings),
            )
        except wandb.Error as error:
            raise InputError(f"wandb could not start: {error}") from error
