"""The wandb workspace: the leaderboards, curves by model and depth, chunks and the suite."""

from typing import Any

from hcm.core.errors import InputError, import_extra
from hcm.core.tracks import TRACKS
from hcm.data.catalogue import ENTRIES
from hcm.studies.prediction.suite.run import CURVES

DEPTHS = (3, 4, 5, 6, 7, 8, 16)  # those of the named experiments
_CURVES = {"excess_bits": "Excess bits", "kl_paper": "KL, the paper's"}
_BARS = {
    "excess_bits": "Excess bits",
    "bits": "Held-out bits per symbol",
    "parameters": "Parameters",
    "fit_seconds": "Fit time (s)",
}
_SUITE_BARS = {"fit_cpu_seconds": "Mean fit time (CPU s)", "parameters": "Mean parameters"}


def workspace(entity: str, project: str) -> Any:
    """Built without contacting wandb."""
    spaces = import_extra("wandb_workspaces.workspaces", "dashboard")
    panels = import_extra("wandb_workspaces.reports.v2", "dashboard")
    by_model = {"groupby": "model_name", "groupby_aggfunc": "mean", "groupby_rangefunc": "stderr"}

    def curve(title: str, key: str) -> Any:
        axis = {"x": "length", "title_x": "Training length (symbols)", "log_x": True}
        return panels.LinePlot(title=title, y=[key], **axis, **by_model)

    def bars(titles: dict[str, str]) -> list[Any]:
        return [panels.BarPlot(title=t, metrics=[key], **by_model) for key, t in titles.items()]

    sections = {
        "Leaderboard of the sweep, by track": [
            panels.WeavePanelSummaryTable(table_name=f"leaderboard/{track}") for track in TRACKS
        ],
        "Frozen track, at each run's greatest length": bars(_BARS),
        "Adaptive track, at each run's greatest length": bars(
            {f"adaptive/{key}": title for key, title in _BARS.items()}
        ),
        **{
            title: [
                curve("All depths", key),
                *(curve(f"Depth {depth}", f"depth_{depth}/{key}") for depth in DEPTHS),
            ]
            for key, title in _CURVES.items()
        },
        "Chunks": [
            curve("Recall", "recall"),
            curve("Precision", "precision"),
            curve("Mean chunk size", "chunk_growth/size"),
            panels.WeavePanelSummaryTable(table_name="benchmark/chunk_table"),
            panels.MediaBrowser(title="Hierarchies", media_keys=["benchmark/hierarchy"]),
        ],
    }
    datasets = [name for name, entry in ENTRIES.items() if entry.in_suite]
    for track in TRACKS:
        means = "suite/adaptive" if track == "adaptive" else "suite"
        sections[f"Suite, {track} track"] = [
            *bars({f"{means}/{key}": title for key, title in _SUITE_BARS.items()}),
            *(curve(f"Bits on {name}", f"suite/{track}/{name}/curve") for name in CURVES),
            *bars({f"suite/{track}/{name}/bits": name for name in datasets}),
        ]
    return spaces.Workspace(
        entity=entity,
        project=project,
        name="hcm-bench",
        sections=[spaces.Section(name=n, panels=p, is_open=True) for n, p in sections.items()],
    )


def publish(destination: str) -> str:
    """Save the workspace as a view of the project ENTITY/PROJECT, and return its address."""
    from hcm.report.wandb_run import has_key

    entity, _, project = destination.partition("/")
    if not (entity and project):
        raise InputError(f"dashboard must be ENTITY/PROJECT, not {destination!r}")
    view = workspace(entity, project)
    if not has_key():
        raise InputError("publishing the dashboard needs a wandb account: run wandb login")
    return str(view.save().url)
