"""Writing the report: one self-contained page, and files of its figures and tables."""

import base64
import io
import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from hcm.core.errors import InputError
from hcm.core.storage import StrPath, replacing
from hcm.core.version import __version__
from hcm.report import blocks, exports
from hcm.report.groups import Group, group
from hcm.report.models import OURS, config_name, is_ours, readable
from hcm.report.style import house_style
from hcm.report.wording import counted
from hcm.results.runs import commands, missing
from hcm.results.store import Store

log = logging.getLogger(__name__)


def _image(figure: blocks.Figure, kind: str) -> bytes:
    buffer = io.BytesIO()
    figure.drawing.savefig(buffer, format=kind)
    figure.drawing.set_layout_engine(None)  # the layout is slow, and is done
    return buffer.getvalue()


class _Folder:
    """Writes the files of blocks under names of their own, and returns what the page needs."""

    def __init__(self, path: Path) -> None:
        self.path, self._taken = path, set[str]()
        self.tables: dict[str, list[pd.DataFrame]] = defaultdict(list)
        self.models: set[str] = set()  # the labels that the page's tables show

    def write(self, name: str, content: bytes) -> str:
        stem, _, suffix = re.sub(r"[^\w.-]+", "_", name).rpartition(".")
        stem, number = stem[:100], 1
        while (name := f"{stem}{f'-{number}' if number > 1 else ''}.{suffix}") in self._taken:
            number += 1
        self._taken.add(name)
        with replacing(self.path / name) as scratch:
            scratch.write_bytes(content)
        return name

    def remove_outdated(self) -> None:
        """Remove what the last report wrote and this one did not. Users' own files stay."""
        record = self.path / ".written"
        before = record.read_text(encoding="utf-8").splitlines() if record.exists() else []
        for name in set(before) - self._taken:
            (self.path / Path(name).name).unlink(missing_ok=True)
        record.write_text("\n".join(sorted(self._taken)), encoding="utf-8")

    def _named(self, frame: pd.DataFrame) -> pd.DataFrame:
        labels = {
            name: frame[name].map(exports.shown) for name in blocks.MODEL_COLUMNS if name in frame
        }
        self.models.update(*labels.values())
        return frame.assign(**{name: own.map(readable) for name, own in labels.items()})

    def add(self, block: blocks.Block, condition: str) -> dict[str, Any]:
        shown: dict[str, Any] = {"kind": type(block).__name__, "block": block}
        if isinstance(block, blocks.Figure):
            images = {kind: _image(block, kind) for kind in ("png", "pdf", "svg")}
            shown["files"] = {k: self.write(f"{block.name}.{k}", v) for k, v in images.items()}
            shown["data"] = base64.b64encode(images["png"]).decode()
            shown["width"] = round(block.drawing.get_figwidth() * 120)
        elif isinstance(block, blocks.File):
            shown["name"] = self.write(block.name, block.content)
        elif isinstance(block, blocks.Table):
            frame = self._named(block.frame) if block.shown or block.latex else block.frame
            head = frame.head(block.shown).astype(object)
            shown["rows"] = [list(map(exports.shown, row)) for row in head.itertuples(index=False)]
            ours = [is_ours(str(label)) for label in block.frame.get("model", [])[: block.shown]]
            shown["bold"] = [at for at, own in enumerate(ours) if any(ours) and not own]
            if block.latex:
                content = exports.latex_bytes(frame, block.caption)
                shown["latex"] = self.write(f"{block.name}.tex", content)
            if block.csv:
                extra = {"condition": condition} if condition else {}
                self.tables[block.csv].append(block.frame.assign(**extra))
        return shown

    def section(
        self, title: str, made: Iterable[blocks.Block], condition: str = ""
    ) -> dict[str, Any]:
        section: dict[str, Any] = {"title": title, "condition": condition, "blocks": []}
        try:
            for block in made:
                section["blocks"].append(self.add(block, condition))
        except OSError:
            raise
        except Exception as error:  # the other sections are still worth having
            section["error"] = str(error) if isinstance(error, InputError) else repr(error)
            log.error("the section %r is incomplete: %s", title, section["error"], exc_info=True)
        return section


def _versions(groups: list[Group]) -> list[str]:
    made = {(c.provenance["version"], c.provenance["commit"]) for g in groups for c in g.cells}
    return sorted(f"{version} ({commit})" if commit else version for version, commit in made)


def write_page(
    results: StrPath,
    sections: blocks.Sections,
    appendices: dict[str, Callable[[list[Group]], Iterable[blocks.Block]]],
) -> tuple[Path, list[str]]:
    """Write `results`/report. Returns the page, and what its reader should be warned of.

    `appendices` are further sections, by title, that draw on all the cells.
    """
    store = Store(results)
    contents = store.contents()
    absent = pd.DataFrame(missing(store.root, contents.keys))
    if not contents.cells and absent.empty:
        raise InputError(
            contents.notes[0]
            if contents.notes
            else f"{results} holds no results: run train.py first"
        )
    groups = sorted(group(contents.cells), key=lambda each: sections.order(each.study))
    folder, parts, warnings = _Folder(store.root / "report"), [], list(contents.notes)
    with house_style():
        if not absent.empty:
            warnings.append(
                f"{counted(len(absent), 'run')} failed or did not finish. See missing.csv."
            )
            table = blocks.Table("missing", absent, csv="missing.csv")
            parts.append(folder.section("Failed or missing", [table]))
        for each in groups:
            made = sections.blocks_of(each.study, each.cells)
            parts.append(
                folder.section(sections.title(each.study, each.cells), made, each.condition)
            )
        for title, build in appendices.items():
            parts.append(folder.section(title, build(groups)))
    for name, frames in folder.tables.items():
        folder.write(name, exports.csv_bytes(pd.concat(frames, ignore_index=True)))
    template = jinja2.Environment(autoescape=True, trim_blocks=True).from_string(
        files("hcm.report").joinpath("page.html").read_text(encoding="utf-8")
    )
    named = {*map(config_name, folder.models), *(cell.model for cell in contents.cells)}
    html = template.render(
        sections=parts,
        warnings=warnings,
        models={name: look.name for name, look in OURS.items() if name in named},
        commands=commands(store.root, [cell.key for cell in contents.cells]),
        versions=_versions(groups) or [__version__],
    )
    page = folder.path / folder.write("index.html", html.encode())
    folder.remove_outdated()
    if failed := [part["title"] for part in parts if "error" in part]:
        raise InputError(f"wrote {page}, but these sections are incomplete: {', '.join(failed)}")
    return page, warnings
