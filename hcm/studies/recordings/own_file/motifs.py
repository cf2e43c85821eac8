"""The chunks that a model found in recordings, as the reports on a file and a cohort show them."""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import PurePath

import numpy as np
import pandas as pd
from markupsafe import Markup

from hcm.analysis.annotations import annotation_files
from hcm.analysis.parses import StoredParse, stored_spans
from hcm.core.errors import InputError
from hcm.report.blocks import Block, Figure, File, Html, Table, Text
from hcm.report.diagram import draw_parse
from hcm.report.hierarchy import (
    Records,
    chunk_table,
    draw_hierarchies,
    graphml,
    label_gap,
    labelled_parts,
    name,
    names,
    symbol_gap,
)
from hcm.report.style import LIGHT_GREY, PALE
from hcm.report.wording import counted
from hcm.results.cell import Cell
from hcm.studies.recordings.own_file.markov import markov_table, p_text
from hcm.studies.recordings.own_file.result import STABLE, MarkovTest, Stability

_LISTED = 20
_SHOWN_SEQUENCES, _SHOWN_CHUNKS, _DRAWN_CHUNKS = 12, 150, 1000
_PROGRAMS = {"audacity": "Audacity", "textgrid": "Praat", "raven": "Raven"}


def data_name(cell: Cell) -> str:
    """For the names of files: birds/b1/*.txt is birds_b1, and b1/song.txt is b1_song."""
    path = PurePath(str(cell.settings.get("data.path") or cell.settings.get("data.name", "data")))
    words = [re.sub(r"\W+", "_", part).strip("_") for part in [*path.parent.parts, path.stem]]
    return "_".join([word for word in words if word][-2:]) or "data"


class Motifs:
    """From what a cell stores of one fitted model.

    Attributes:
        table: Every chunk, by its index in `chunks`: the stable ones first, and then those that
            cover most.
        used: The rows of the longer chunks that the parse has at top level.
        stable: Those of them that are learned again from most halves of the data.
        families: For each of those, its label without the number of repeats: abbbc is ab⁺c.
    """

    def __init__(
        self,
        chunks: Records,
        parse: StoredParse | None = None,
        stability: Stability | None = None,
        markov: MarkovTest | None = None,
    ) -> None:
        self.chunks, self.parse, self.stability = chunks, parse, stability
        self.labels, self.gap = names(chunks, short=True), label_gap(chunks)
        table = chunk_table(chunks)
        table = table.assign(uses=table["count"].round(), share=table["coverage"])
        if parse is not None:
            self.spans = stored_spans(parse, [chunk["symbols"] for chunk in chunks])
            lengths = self.spans.groupby("chunk")["length"]
            table["uses"] = lengths.size().reindex(table.index, fill_value=0)
            table["share"] = (lengths.sum() / lengths.sum().sum()).reindex(table.index).fillna(0)
        table = table.sort_values("share", ascending=False, kind="stable")
        if stability is not None:
            table["stability"] = pd.Series(stability["chunks"], dtype=float)
            table = table.sort_values("stability", key=lambda s: ~(s >= STABLE), kind="stable")
        if markov is not None and not markov["relearned"]:
            index = {tuple(chunk["symbols"]): i for i, chunk in enumerate(chunks)}
            tested = markov_table(markov).drop(columns="pattern")
            tested.index = [index[chunk] for chunk in tested.pop("chunk")]
            table = table.join(tested)
        self.table, self.used = table, table[(table["length"] > 1) & (table["uses"] > 0)]
        self.stable = self.used[self.used["stability"] >= STABLE] if stability else self.used[:0]
        self.families = self._families()

    def _families(self) -> pd.Series:
        if "pattern" in self.table:  # a pattern has its repeats already
            return pd.Series({i: self.labels[i] for i in self.used.index}, dtype=object)
        runs = {
            i: [(symbol, len(list(run))) for symbol, run in groupby(self.chunks[i]["symbols"])]
            for i in self.used.index
        }
        order = {i: tuple(symbol for symbol, _ in own) for i, own in runs.items()}
        repeated = {(order[i], at) for i in runs for at, (_, n) in enumerate(runs[i]) if n > 1}
        families = {
            i: self.gap.join(
                f"{s}⁺" if (own, at) in repeated else str(s) for at, s in enumerate(own)
            )
            for i, own in order.items()
        }
        sizes = pd.Series(order, dtype=object).value_counts().to_dict()
        return pd.Series(
            {i: families[i] if sizes[order[i]] > 1 else self.labels[i] for i in runs}, dtype=object
        )

    def by_family(self) -> pd.DataFrame:
        """`motif, variants, uses, share, example`, those that cover most first."""
        members = self.used.groupby(self.families.rename("motif"), sort=False)
        motifs = members.agg(
            variants=("chunk", "size"),
            uses=("uses", "sum"),
            share=("share", "sum"),
            example=("chunk", "first"),
        )
        return motifs.sort_values("share", ascending=False, kind="stable").reset_index()

    def stability_sentence(self) -> str:
        if self.stability is None or self.used.empty:
            return ""
        stable = self.stable
        count, share = len(self.used), stable["share"].sum()
        meaning = f"(learned again from most random halves of the {self.stability['unit']})"
        if count == 1:
            return f"That chunk is {'not ' * stable.empty}stable {meaning}."
        if len(stable) == count:
            return f"{'Both' if count == 2 else f'All {count:,}'} are stable {meaning}."
        if stable.empty:
            return f"No chunk is stable {meaning}: another sample would give others."
        verbs = ("is", "covers") if len(stable) == 1 else ("are", "cover")
        return (
            f"Of the {count:,} chunks, {len(stable):,} {verbs[0]} stable {meaning} and "
            f"{verbs[1]} {share:.0%}."
        )

    def stability_methods(self) -> str:
        if self.stability is None:
            return ""
        return (
            f"A chunk's stability is the share of {self.stability['resamples']} random halves of "
            f"the {self.stability['unit']} from which it was learned again, and it was called "
            f"stable from {STABLE}."
        )

    def tables(self, model: str, csv: str = "chunks.csv") -> Iterator[Block]:
        if self.used.empty:
            yield Text("It found no chunk of more than one symbol.")
        else:
            yield self._first_chunks()
        if len(motifs := self.by_family()) < 0.8 * len(self.used):
            shown = motifs.assign(share=motifs["share"].map("{:.1%}".format))
            caption = "Chunks that differ only in how often a symbol marked ⁺ repeats, as one."
            yield Table(
                "motifs", shown.rename(columns={"share": "share of symbols"}), caption, shown=12
            )
        caption = "All chunks and single symbols. Count and coverage are of the training data:"
        yield Table("chunk_table", self.table.assign(model=model), caption, csv, shown=0)

    def _first_chunks(self) -> Table:
        top = self.used.head(_LISTED)
        columns = {"chunk": [self.labels[i] for i in top.index]}
        order = "The stable ones come first. " if "stability" in top else ""
        caption = (
            f"{'The' if len(top) == len(self.used) else f'{len(top)} of the'} "
            f"{counted(len(self.used), 'chunk')} in use. {order}A use is an occurrence that is "
            "not part of a longer chunk."
        )
        if "forms" in top:
            columns["commonest forms"] = top["forms"]
            caption += " In a pattern, b+ repeats, b? may be missing, and [b|c] is b or c."
        if any(re.search("[⁰¹²³⁴-⁹]", text) for own in columns.values() for text in own):
            caption += " A raised number counts repeats."
        columns["uses"] = top["uses"]
        columns["share of symbols"] = top["share"].map("{:.1%}".format)
        if "stability" in top:
            columns["stability"] = top["stability"].map("{:.2f}".format)
        if "q" in top and top["q"].notna().any():
            columns["q"] = top["q"].map(p_text, na_action="ignore")
            caption += " A small q means commoner than a Markov chain explains (tested below)."
        parts = [self.chunks[i]["parts"] for i in top.index]
        if any(len(self.chunks[part]["symbols"]) > 1 for own in parts for part in own):
            columns["made of"] = [
                " · ".join(text for _, text in labelled_parts(self.chunks[i], self.labels))
                for i in top.index
            ]
        return Table("commonest", pd.DataFrame(columns), caption, latex=True)

    def hierarchy(self, figure: str, file: str) -> Iterator[Block]:
        """Under these names."""
        if len(self.used):
            caption = "The main chunks. Under each stand its parts, in their order."
            drawing = draw_hierarchies({"": self.chunks}, first=set(self.stable.index))
            yield Figure(figure, drawing, caption)
        yield File(f"{file}.graphml", graphml(self.chunks), "holds the whole hierarchy.")

    def _pieces(self, most: int) -> list[list[tuple[str, str | None]]]:
        """The first sequences' first chunks: how each is spelled there, and its family."""
        gap = symbol_gap(chunk["symbols"] for chunk in self.chunks)
        first = self.spans["sequence"].unique()[:_SHOWN_SEQUENCES]
        return [
            [
                (name(form, gap), self.families.get(chunk))
                for form, chunk in zip(own["form"][:most], own["chunk"][:most], strict=True)
            ]
            for _, own in self.spans[self.spans["sequence"].isin(first)].groupby("sequence")
        ]

    def picture(self, figure: str) -> Figure:
        drawing = draw_parse(self._pieces(_DRAWN_CHUNKS), list(self.by_family()["motif"]))
        return Figure(figure, drawing, "The first sequences, cut into chunks.")

    def coloured(self) -> Html:
        """More of the same as text, with the sequences' names."""
        assert self.parse is not None
        fill = dict(zip(self.by_family()["motif"], PALE, strict=False))
        box = Markup('<span style="background:{}">{}</span>')

        def line(title: str, pieces: Sequence[tuple[str, str | None]]) -> Markup:
            boxes = (
                box.format(fill.get(family, LIGHT_GREY) if family else "none", text)
                for text, family in pieces[:_SHOWN_CHUNKS]
            )
            more = " …" if len(pieces) > _SHOWN_CHUNKS else ""
            row = Markup('<p class="parse"><small>{}</small>{}{}</p>')
            return row.format(title, Markup("<wbr>").join(boxes), more)

        titles = [self.parse["names"][i] for i in self.spans["sequence"].unique()]
        lines = [line(*own) for own in zip(titles, self._pieces(_SHOWN_CHUNKS + 1), strict=False)]
        key = [line("key", [(family, family) for family in fill])] if fill else []
        return Html(Markup("").join(key + lines))

    def parse_rows(self) -> pd.DataFrame:
        """A row per chunk met: its sequence, and the position of its first symbol, from 1."""
        assert self.parse is not None
        spans, gap = self.spans, symbol_gap(chunk["symbols"] for chunk in self.chunks)
        table = pd.DataFrame(
            {
                "sequence": spans["sequence"] + 1,
                "source": np.array(self.parse["names"], dtype=object)[spans["sequence"]],
                "position": spans["position"] + 1,
                "chunk": np.array(names(self.chunks), dtype=object)[spans["chunk"]],
                "length": spans["length"],
            }
        )
        if "time_unit" in self.parse:
            table[["start", "end"]] = spans[["start", "end"]]
        if "pattern" in self.table:
            table["pattern"] = np.array(self.labels, dtype=object)[spans["chunk"]]
            table["form"] = [name(form, gap) for form in spans["form"]]
        return table

    def annotations(self, recordings: Sequence[str], stem: str) -> Iterator[Block]:
        """An archive for each program, if the times are seconds. `recordings` are by sequence."""
        if self.parse is None or self.parse.get("time_unit") != "seconds":
            return
        patterns = [c.get("pattern", name(c["symbols"], " ")) for c in self.chunks]
        spans = self.spans.assign(
            recording=np.array(recordings, dtype=object)[self.spans["sequence"]],
            label=np.array(patterns, dtype=object)[self.spans["chunk"]],
        )
        for format, program in _PROGRAMS.items():
            try:
                files, buffer = annotation_files(spans, format), io.BytesIO()
            except InputError as error:
                yield Text(f"There are no files for {program}: {error}.")
                continue
            with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
                for file, content in files.items():
                    archive.writestr(file, content)
            caption = f"holds the parse for {program}, a file for each recording."
            yield File(f"annotations_{stem}_{format}.zip", buffer.getvalue(), caption)
