"""The wandb workspace: curves by model and depth, the leaderboard, and the chunk tables."""

from typing import Any

from hcm.core.errors import InputError, import_extra

DEPTHS = (3, 4, 5, 6, 7, 8, 16)  # those of the named experiments
_CURVES = {"excess_bits": "Excess bits", "kl_paper": "KL, the paper's"}
_BARS = {
    "excess_bits": "Excess bits",
    "bits": "Held-out bits per symbol",
    "parameters": "Parameters",
    "fit_seconds": "Fit time (s)",
}


def workspace(entity: str, project: str) -> Any:
    """Built without contacting wandb."""
    spaces = import_extra("wandb_workspaces.workspaces", "dashboard")
    panels = import_extra("wandb_workspaces.reports.v2", "dashboard")
    by_model = {"groupby": "model_name", "groupby_aggfunc": "mean", "groupby_rangefunc": "stderr"}

    def curve(title: str, key: str) -> Any:
        axis = {"x": "length", "title_x": "Training length (symbols)", "log_x": True}
        return panels.LinePlot(title=title, y=[key], **axis, **by_model)

    sections = {
        "Leaderboard, at each run's greatest length": [
            *(
                panels.BarPlot(title=title, metrics=[key], **by_model)
                for key, title in _BARS.items()
            ),
            panels.WeavePanelSummaryTable(table_name="benchmark/leaderboard"),
        ],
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
