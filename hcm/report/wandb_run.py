"""A job as one wandb run: losses as they happen, then a view of its cells, which are the record."""

import io
import logging
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import wandb
from PIL import Image

from hcm.core.errors import InputError, check_choice, check_flag
from hcm.report import blocks
from hcm.report.groups import group, rows
from hcm.report.style import house_style
from hcm.results.cell import Cell
from hcm.results.runs import About, commit

_MOST_ROWS = 10_000
# Offline, these would contact addresses outside.
_NO_PROBING = {"x_disable_stats": True, "x_disable_meta": True, "x_disable_machine_info": True}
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


def _curves(cells: list[Cell], prefix: str) -> list[dict[str, float]]:
    """Means over replicates: a point per training length, or one if the study has no lengths."""
    frame = rows(cells)
    numbers = frame.select_dtypes(["number", "bool"]).drop(
        columns=["graph", "depth", "seed"], errors="ignore"
    )
    parts = {prefix: numbers}
    if not prefix and "depth" in frame:
        parts |= {f"depth_{depth}/": own for depth, own in numbers.groupby(frame["depth"])}
    points: dict[float, dict[str, float]] = defaultdict(dict)
    for name, part in parts.items():
        for length, means in (
            part.groupby("length" if "length" in part else lambda _: 0).mean().iterrows()
        ):
            points[length] |= means.dropna().add_prefix(name).to_dict()
    return [point | ({"length": at} if at else {}) for at, point in sorted(points.items())]


def _views(cells: list[Cell], sections: blocks.Sections) -> Iterator[dict[str, Any]]:
    """The section's points one by one, and then its tables and figures."""
    study, media = cells[0].study, dict[str, Any]()
    for block in sections.blocks_of(study, cells):
        if isinstance(block, blocks.Points):
            for point in block.points:
                yield {k if k == "length" else f"{study}/{k}": v for k, v in point.items()}
        elif isinstance(block, blocks.Table | blocks.Figure):
            name = f"{study}/{block.name}".removesuffix(f"_{cells[0].label}")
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
    def __init__(self, run: Any, checkpoints: Path | None) -> None:
        """`checkpoints` is the results folder, if its checkpoints are to be uploaded."""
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
            for point in _curves(each.cells, sections.metric_prefix(each.study)):
                self._run.log(point)
            with house_style():
                for view in _views(each.cells, sections):
                    self._run.log(view)
        kept = {row.get("checkpoint") for cell in cells for row in cell.result.get("rows", [])}
        if self._checkpoints is not None:
            for name in sorted(kept - {None}):
                self._run.log_artifact(self._checkpoints / name, Path(name).stem, type="model")
        self.failed = failed


class WandbLogger:
    """The options are the keys of conf/logger/wandb.yaml."""

    def __init__(
        self,
        *,
        project: str,
        entity: str | None,
        group: str | None,
        mode: str | None,
        checkpoint: bool = False,
    ) -> None:
        self.project, self.entity, self.group = project, entity, group
        self.mode = check_choice("logger.mode", mode, (None, "online", "offline"))
        self.checkpoint = check_flag("logger.checkpoint", checkpoint)

    def choose_mode(self, about: About) -> str:
        mode = self.mode or _library_settings().mode
        if mode != "online" or has_key():
            return mode
        if about.number == 0:
            log.warning(
                "No wandb key found, so runs are kept offline. To upload them: wandb login, "
                "then wandb sync %s/wandb/offline-run-*", about.config["results"],
            )  # fmt: skip
        return "offline"

    @contextmanager
    def open(self, about: About) -> Iterator[WandbRun]:
        mode: Any = self.choose_mode(about)
        settings: dict[str, Any] = {"silent": True, "console": "off"}
        if mode != "online":
            settings |= _NO_PROBING
        results = Path(str(about.config["results"]))
        try:
            run = wandb.init(
                project=str(self.project),
                entity=self.entity and str(self.entity),
                group=str(self.group or about.sweep),
                name=about.name,
                job_type=about.config["study_name"],
                config=about.config | {"commit": commit()},
                dir=results,
                mode=mode,
                reinit="create_new",
                settings=wandb.Settings(**settings),
            )
        except wandb.Error as error:
            raise InputError(f"wandb could not start: {error}") from error
        view = WandbRun(run, results if self.checkpoint else None)
        try:
            yield view
        finally:
            run.finish(exit_code=int(view.failed))
