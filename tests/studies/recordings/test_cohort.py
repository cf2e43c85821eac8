import pandas as pd
import pytest
from analysis.simulated import cohort, holds_motif

import hcm
from hcm.studies.recordings.cohort.roster import Entry, match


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
            *("study.group=state", "model=hcm"),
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
    assert "The groups differ" in page and "<b>" not in page and "<td>ngram</td>" in page
    assert "no row in the table (1): A/stray.txt" in page and "recording (1): lost.txt" in page
    assert "line 19 (odd.txt)" in page
    figures = {path.name.partition("_")[0] for path in report.glob("*.pdf")}
    assert figures == {"effects", "subjects", "ethogram", "hierarchy"}


@pytest.mark.slow
def test_small_groups_get_a_message_and_their_counts(run_experiment, lab):
    report = run_experiment(*lab(sizes=(3, 2)))
    assert "too small for a test" in (report / "index.html").read_text(encoding="utf-8")
    assert pd.read_csv(report / "cohort_counts.csv").subject.nunique() == 5


@pytest.mark.slow
def test_a_lexicon_for_each_subject(run_experiment, lab):
    arguments = lab(sizes=(7, 7), lengths=(2000, 2000), motif=(0, 0.2), paired=True)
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
    roster = match(recordings, [Entry(name, "s", "g")])
    assert len(set(roster.reading.sources)) == files and roster.subjects == ["s"] * 2 * files


def test_a_row_names_a_group_within_a_file(tmp_path):
    (tmp_path / "all.csv").write_text("who,label\n1,a\n1,b\n2,b\n2,c\n")
    roster = match(
        hcm.read(tmp_path / "all.csv", column="label", group="who"), [Entry("2", "s", "")]
    )
    assert roster.reading == [["b", "c"]] and "all.csv 1" in roster.notes[0]


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ([("m1.txt", "s", "g")], "could mean post/m1.txt, pre/m1.txt"),
        ([("m2", "s", "g"), ("post", "s", "h")], "two rows for post/m2.txt"),
        ([("2.txt", "s", "g")], "no row of the table names a recording"),
    ],
)
def test_an_ambiguous_table_is_refused(recordings, entries, message):
    with pytest.raises(hcm.InputError, match=message):
        match(recordings, [Entry(*entry) for entry in entries])
