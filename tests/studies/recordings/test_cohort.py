import shutil
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from analysis.simulated import (
    cohort,
    confounded,
    crossed,
    doses,
    frames,
    holds_motif,
    random_chain,
    songs,
    walk,
    without_stays,
)

import hcm
from hcm.report.groups import group as grouped
from hcm.report.style import house_style
from hcm.results.store import Store
from hcm.studies import sections
from hcm.studies.recordings.cohort.roster import Entry, match, read_entries


@pytest.fixture(autouse=True)
def _fewer_resamples(monkeypatch):
    """No finding here is close enough to need the usual numbers."""
    monkeypatch.setattr("hcm.stats.permutation.PERMUTATIONS", 1999)
    monkeypatch.setattr("hcm.stats.classification.REPEATS", 2)


@pytest.fixture
def lab(tmp_path):
    """Writes a simulated cohort and its table, and returns the command's arguments."""

    def write(more_rows=(), **design):
        arguments, rows = cohort(0, **design), []
        labelled = zip(arguments["data"], arguments["subjects"], arguments["groups"], strict=True)
        for seq, subject, group in labelled:
            (tmp_path / group).mkdir(exist_ok=True)
            (tmp_path / group / f"{subject}.txt").write_text("".join(seq))
            rows.append((f"{group}/{subject}.txt", f"={subject}", f"<b>{group}"))
        table = pd.DataFrame([*rows, *more_rows], columns=["file", "bird", "state"])
        table.to_csv(tmp_path / "table.csv", index=False)
        return [
            *("experiment=cohort", f"data.path={tmp_path}/*/*.txt"),
            *(f"study.table={tmp_path}/table.csv", "study.file=file", "study.subject=bird"),
            *("study.group=state", "study.resamples=2", "model=hcm"),
        ]

    return write


def test_groups_with_a_shared_lexicon(run_experiment, lab, tmp_path):
    arguments = lab([("lost.txt", "x", "y"), ("odd.txt", "x", None)], motif=(0, 0.02))
    (tmp_path / "A/stray.txt").write_text("abc")
    report = run_experiment(*arguments)
    best = pd.read_csv(report / "cohort_chunks.csv").iloc[0]
    assert holds_motif(best.chunk) and best.q < 0.05 and best.effect > 0
    counts = pd.read_csv(report / "cohort_counts.csv").set_index(["subject", "group", "chunk"])
    song = (tmp_path / "B/s1.0.txt").read_text()
    assert counts.loc[("'=s1.0", "<b>B", best.chunk), "count"] == song.count(best.chunk)
    page = (report / "index.html").read_text(encoding="utf-8")
    assert "(8) and &lt;b&gt;B (8). 1 recording without a row in the table was left out" in page
    assert "The groups differ" in page and "<b>" not in page and "<td>N-gram</td>" in page
    assert "no row in the table (1): A/stray.txt" in page and "recording (1): lost.txt" in page
    assert "line 19 (odd.txt)" in page
    figures = {path.name.partition("_")[0] for path in report.glob("*.pdf")}
    assert figures == {"effects", "subjects", "ethogram", "hierarchy"}


def test_small_groups_get_a_message_and_their_counts(run_experiment, lab):
    report = run_experiment(*lab(sizes=(3, 2)))
    assert "too small for a test" in (report / "index.html").read_text(encoding="utf-8")
    assert pd.read_csv(report / "cohort_counts.csv").subject.nunique() == 5


@pytest.mark.slow
def test_a_lexicon_for_each_subject(run_experiment, lab):
    arguments = lab(sizes=(7, 7), lengths=(1200, 1200), motif=(0, 0.2), paired=True)
    own = "study.lexicon=subject", "study.paired=true", "model=hcm,ngram"
    report = run_experiment("-m", *arguments[:-1], *own)
    bits = pd.read_csv(report / "cohort.csv").pivot(index="subject", columns="model", values="bits")
    (pair,) = pd.read_csv(report / "cohort_models.csv").itertuples()
    assert pair.difference == pytest.approx((bits[pair.model] - bits[pair.against]).mean())
    assert pair.subjects == 7 and pair.low < pair.difference < 0
    measures = pd.read_csv(report / "cohort_measures.csv").query("model == 'hcm'")
    assert (measures.q < 0.05).all() and (measures.effect > 0).tolist() == [False, True]


def test_a_faulty_design_is_refused_before_any_fit(train, lab, capfd):
    assert train(*lab(paired=True)) == 1
    assert "set paired to true" in capfd.readouterr().err


@pytest.fixture
def recordings(tmp_path):
    for name in ("pre/m1.txt", "post/m1.txt", "post/m2.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("abc\nabd")
    return hcm.read(tmp_path / "*/*.txt")


@pytest.mark.parametrize(
    ("name", "files"), [("m2", 1), ("m2.txt", 1), ("pre\\m1.txt", 1), ("post/m1", 1), ("post", 2)]
)
def test_a_row_names_a_file_or_a_folder(recordings, name, files):
    roster = match(recordings, [Entry(name, "s")])
    assert len(set(roster.reading.sources)) == files and roster.subjects == ["s"] * 2 * files


def test_a_row_names_a_group_within_a_file(tmp_path):
    (tmp_path / "all.csv").write_text("who,label\n1,a\n1,b\n2,b\n2,c\n")
    roster = match(hcm.read(tmp_path / "all.csv", column="label", group="who"), [Entry("2", "s")])
    assert roster.reading == [["b", "c"]] and "all.csv 1" in roster.notes[0]


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ([("m1.txt", "s")], "could mean post/m1.txt, pre/m1.txt"),
        ([("m2", "s", ("g",)), ("post", "s", ("h",))], "two rows for post/m2.txt"),
        ([("2.txt", "s")], "no row of the table names a recording"),
        ([("m2", "s"), ("x", "t"), ("y", "u")], "2 recordings have no row.*2 rows name no"),
    ],
)
def test_an_ambiguous_table_is_refused(recordings, entries, message):
    with pytest.raises(hcm.InputError, match=message):
        match(recordings, [Entry(*entry) for entry in entries])


def matched(tmp_path, files, ids):
    """The file that each of the table's `ids` is taken to name."""
    for name in files:
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).write_text("abc")
    reading = hcm.read(tmp_path / "/".join(["*"] * len(Path(files[0]).parts)))
    roster = match(reading, [Entry(name, name) for name in ids])
    sources = (Path(source).relative_to(tmp_path).as_posix() for source in roster.reading.sources)
    return dict(zip(roster.subjects, sources, strict=True))


@pytest.mark.parametrize(
    ("files", "ids"),
    [
        (["008.txt", "009.txt", "010.txt", "100.txt"], ["8", "9", "10", "100"]),
        (["8.txt", "Rat9.txt"], ["08", "rat09"]),
        (["07.txt", "7.txt"], ["07", "7"]),
        (["r1/out/k9/labels.txt", "r2/out/k9/labels.txt"], ["r1", "r2"]),
        (["01/out/labels.txt", "02/out/labels.txt"], ["1", "2"]),
    ],
)
def test_ids_without_their_zeros_and_higher_folders_are_matched(tmp_path, files, ids):
    assert matched(tmp_path, files, ids) == dict(zip(ids, files, strict=True))


@pytest.mark.parametrize(
    ("files", "name"), [(["07.txt", "007.txt"], "7"), (["a/out/x/1.txt", "b/out/x/1.txt"], "out")]
)
def test_they_are_refused_where_they_could_mean_two(tmp_path, files, name):
    with pytest.raises(hcm.InputError, match="could mean"):
        matched(tmp_path, files, [name])


def test_numbered_batches_are_categories_and_weights_are_numbers(tmp_path):
    rows = [f"m{i},A,{i % 3 + 1},{20 + i},{i % 2}.5" for i in range(8)]
    (tmp_path / "t.csv").write_text("\n".join(["id,group,batch,weight,dose", *rows]))
    entries, _ = read_entries(
        tmp_path / "t.csv", "id", None, ["group"], ["batch", "weight", "dose"]
    )
    assert entries[1].covariates == ("2", 21.0, 1.5)


class Report:
    """The blocks of the stored cohort, without the cost of writing their figures."""

    def __init__(self, results):
        self.cells = grouped(Store(results).contents().cells)[0].cells
        self.answer = next(sections.blocks_of("cohort", self.cells)).text

    @cached_property
    def blocks(self):
        with house_style():
            return list(sections.blocks_of("cohort", self.cells))

    def csv(self, name):
        return next(block.frame for block in self.blocks if getattr(block, "csv", None) == name)


@pytest.fixture
def study(train, results, tmp_path):
    """Trains on a file for each of `data`, with a `table` about them."""

    def run(data, table, *options):
        files = [f"r{number:02}" for number in range(len(data))]
        for file, lines in zip(files, data, strict=True):
            (tmp_path / f"{file}.txt").write_text("".join(lines))
        table.assign(file=files).to_csv(tmp_path / "t.csv", index=False)
        named = f"data.path={tmp_path}/*.txt", f"study.table={tmp_path}/t.csv", "study.file=file"
        shutil.rmtree(results, ignore_errors=True)
        assert train("experiment=cohort", "model=hcm", "study.resamples=0", *named, *options) == 0
        return Report(results)

    return run


def test_a_covariate_takes_away_what_it_explains_and_no_effects_are_shown(study):
    made = confounded(0)
    table = made["covariates"].assign(state=made["groups"])
    assert "The groups differ" in study(made["data"], table, "study.group=state").answer
    report = study(made["data"], table, "study.group=state", "study.covariates=[Sex,Weight]")
    assert "no evidence" in report.answer and "allowing for Sex and Weight" in report.answer
    assert not any(getattr(block, "name", "").startswith("effects") for block in report.blocks)
    texts = " ".join(getattr(block, "text", "") for block in report.blocks)
    assert "Sex (as categories) and Weight (as a slope)" in texts


def test_two_crossed_factors_of_which_one_is_within_subjects(study):
    made = crossed(0, motif=((0, 0), (0, 0.1)))
    table = made["groups"].assign(mouse=made["subjects"])[::-1]
    design = "study.group=[genotype,time]", "study.paired=true", "study.reference=[pre,wt]"
    report = study(made["data"][::-1], table, "study.subject=mouse", *design)
    assert "10 subjects, in the groups “wt, pre” (5), “wt, post” (5), “ko, pre”" in report.answer
    best = report.csv("cohort_chunks.csv").query("term == 'genotype × time'").iloc[0]
    assert best.q < 0.05 and best.contrast == "(ko − wt) × (post − pre)"


@pytest.mark.parametrize("trend", [True, False])
def test_doses_run_from_the_lowest(study, trend):
    made, options = doses(0, step=0.03), ("study.group=dose", f"study.trend={trend}")
    report = study(made["data"], pd.DataFrame({"dose": made["groups"]}), *options)
    assert "groups 0 mg (4), 3 mg (4), 10 mg (4) and 30 mg (4)." in report.answer
    assert ("There is a trend" in report.answer) == trend
    if not trend:
        contrasts = set(report.csv("cohort_contrasts.csv").contrast)
        assert contrasts == {f"{dose} mg − 0 mg" for dose in (3, 10, 30)}


def test_the_answer_says_that_durations_differ(study):
    rng = np.random.default_rng(0)
    chain = without_stays(random_chain(rng))
    data = [frames(walk(chain, 200, rng), rng, slower="ab" * (i % 2)) for i in range(12)]
    table = pd.DataFrame({"state": ["pre", "post"] * 6})
    report = study(data, table, "study.group=state", "data.collapse=true", "data.fps=25")
    assert "The groups differ" in report.answer and "how long symbols last." in report.answer
    longer = report.csv("cohort_durations.csv").query("q < 0.05").set_index("chunk").effect
    assert longer.to_dict() == pytest.approx(dict.fromkeys("ab", 2 * 6.5 / 25), rel=0.1)


def test_each_birds_own_change_with_chunks_that_vary(study):
    rng = np.random.default_rng(1)
    sung = [songs(60, rng), songs(60, rng, repeats=6), songs(60, rng), songs(60, rng)]
    table = pd.DataFrame({"bird": list("xxyy"), "time": ["pre", "post"] * 2})
    design = "study.subject=bird", "study.group=time", "study.paired=true", "study.lexicon=subject"
    lines = [["".join(song) + "\n" for song in own] for own in sung]
    report = study(lines, table, *design, "model=hcm_flexible", "model.context=false")
    assert "1 of 2 changed" in report.answer
    repeat = report.csv("cohort_changes.csv").query("kind == 'repeat' and subject == 'x'").squeeze()
    assert repeat.low < 3 < repeat.high and repeat.q < 0.05 and repeat.contrast == "post − pre"
    bits = report.csv("cohort_change_bits.csv")
    assert bits[["subject", "group"]].to_numpy().tolist() == table.to_numpy().tolist()
    chunks, parse = report.csv("chunks.csv"), report.csv("parse.csv")
    assert "bb" in chunks["forms"][chunks["pattern"].str.contains("b+", regex=False)].iloc[0]
    assert "".join(parse["form"]) == "".join(lines[0] + lines[1]).replace("\n", "")


def test_the_cells_of_protocol_1_render_whole(results):
    shutil.copytree(Path(__file__).parents[2] / "fixtures/cohort/v1", results)
    files = set()
    for each in grouped(Store(results).contents().cells):
        with house_style():
            answer, warning, *blocks = sections.blocks_of("cohort", each.cells)
        assert answer.text.startswith("8 subjects, in the groups pre (4) and post (4).")
        assert "stored by an earlier version" in warning.text
        files |= {getattr(block, "csv", None) for block in blocks}
    kinds = "chunks", "counts", "classification", "measures", "models", "bits"
    assert {f"cohort_{kind}.csv" for kind in kinds} <= files
