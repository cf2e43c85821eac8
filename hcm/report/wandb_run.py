"""A job's cells as one wandb run. The cells are the record, and this is a view of them."""

import io
import logging
import netrc
import os
from collections import defaultdict
from pathlib import Path
from typing import Any

import pandas as pd
import wandb
from PIL import Image

from hcm.core.errors import InputError, check_choice
from hcm.report import blocks
from hcm.report.groups import group, rows
from hcm.report.style import house_style
from hcm.results.cell import Cell

_MOST_ROWS = 10_000
log = logging.getLogger(__name__)


def has_key() -> bool:
    if os.environ.get("WANDB_API_KEY") or os.environ.get("WANDB_IDENTITY_TOKEN_FILE"):
        return True
    host = os.environ.get("WANDB_BASE_URL", "api.wandb.ai").split("//")[-1].strip("/")
    for path in (os.environ.get("NETRC"), "~/.netrc", "~/_netrc"):
        try:
            if path and host in netrc.netrc(Path(path).expanduser()).hosts:
                return True
        except (OSError, netrc.NetrcParseError):
            continue
    return False


def _curves(cells: list[Cell]) -> list[dict[str, float]]:
    """Means over replicates: a point per training length, or one if the study has no lengths."""
    frame = rows(cells)
    numbers = frame.select_dtypes(["number", "bool"]).drop(
        columns=["graph", "depth"], errors="ignore"
    )
    parts = {"" if cells[0].study == "benchmark" else f"{cells[0].study}/": numbers}
    if cells[0].study == "benchmark" and "depth" in frame:
        parts |= {f"depth_{depth}/": own for depth, own in numbers.groupby(frame["depth"])}
    points: dict[float, dict[str, float]] = defaultdict(dict)
    for prefix, part in parts.items():
        for length, means in (
            part.groupby("length" if "length" in part else lambda _: 0).mean().iterrows()
        ):
            points[length] |= means.dropna().add_prefix(prefix).to_dict()
    return [point | ({"length": at} if at else {}) for at, point in sorted(points.items())]


def _media(cells: list[Cell], sections: blocks.Sections) -> dict[str, Any]:
    study, media = cells[0].study, dict[str, Any]()
    with house_style():
        for block in sections.blocks_of(study, cells):
            name = f"{study}/{getattr(block, 'name', '')}".removesuffix(f"_{cells[0].label}")
            if isinstance(block, blocks.Table) and not block.frame.empty:
                media[name] = wandb.Table(dataframe=_uniform(block.frame.head(_MOST_ROWS)))
            elif isinstance(block, blocks.Figure):
                buffer = io.BytesIO()
                block.drawing.savefig(buffer, format="png")
                media[name] = wandb.Image(Image.open(buffer), caption=block.caption)
    return media


def _uniform(frame: pd.DataFrame) -> pd.DataFrame:
    """wandb wants one type per column, and text for their names."""
    mixed = frame.select_dtypes(exclude=["number", "bool"]).columns
    return (
        frame.fillna(dict.fromkeys(mixed, "")).astype(dict.fromkeys(mixed, str)).rename(columns=str)
    )


class WandbLogger:
    """The options are the keys of conf/logger/wandb.yaml."""

    def __init__(
        self, *, project: str, entity: str | None, group: str | None, mode: str | None
    ) -> None:
        self.project, self.entity, self.group = project, entity, group
        self.mode = check_choice("logger.mode", mode, (None, "online", "offline"))

    def log(
        self,
        cells: list[Cell],
        config: dict[str, Any],
        sections: blocks.Sections,
        *,
        sweep: str,
        job: int,
        failed: bool,
    ) -> None:
        mode: Any = self.mode or os.environ.get("WANDB_MODE", "online")
        if mode == "online" and not has_key():
            mode = "offline"
            if job == 0:
                log.warning(
                    "No wandb key found, so runs are kept offline. To upload them: wandb login, "
                    "then wandb sync %s/wandb/offline-run-*", config["results"],
                )  # fmt: skip
        settings: dict[str, Any] = {"silent": True, "console": "off"}
        if mode != "online":  # these would contact addresses outside
            os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
            settings |= {
                "x_disable_stats": True,
                "x_disable_meta": True,
                "x_disable_machine_info": True,
            }
        try:
            run = wandb.init(
                project=self.project,
                entity=self.entity,
                group=self.group or sweep,
                name=f"{config['model_name']}-{job}",
                job_type=config["study_name"],
                config=config,
                dir=config["results"],
                mode=mode,
                reinit="create_new",
                settings=wandb.Settings(**settings),
            )
        except wandb.Error as error:
            raise InputError(f"the cells are stored, but wandb could not start: {error}") from error
        try:
            run.define_metric("length")
            run.define_metric("*", step_metric="length")
            for each in group(cells):
                for point in _curves(each.cells):
                    run.log(point)
                run.log(_media(each.cells, sections))
        finally:
            run.finish(exit_code=int(failed))
