import pickle

import numpy as np
import pandas as pd
import pytest

from hcm import InputError
from hcm.data.catalogue.srt_wu import WuTrials, read_pickle
from hcm.data.files.trials import TrialTables

HEADER = "subject,trial,key,rt,error"
ROWS = [f"s1,{t},{'ab'[t % 2]},{0.3 + t / 100:.2f},0" for t in range(1, 9)]


@pytest.fixture
def read(tmp_path):
    def read(*files, **options):
        for i, lines in enumerate(files):
            (tmp_path / f"{i}.csv").write_text("\n".join(lines), encoding="utf-8")
        named = {"participant": "subject", "stimulus": "key", "rt": "rt", "unit": "s"}
        return TrialTables(path=str(tmp_path / "*.csv"), **named | options).trials()

    return read


def test_every_row_is_accounted_for(read):
    odd = ["s1,8,a,0.39,1", "s1,9,b,-0.1,0", "s1,10,a,NA,0", "s1,11,b,2.5,0", "s1,12,,0.4,0"]
    odd += [",13,a,0.4,0", "s1,14,a,0.4,1", "s1,15,b,0.05,0"]
    trials = read([HEADER, *ROWS, *odd], [], [HEADER], exclude={"error": 1}, min_rt=100)
    assert trials.rows == {
        "scored": 8,
        "repeated": 1,
        "with an impossible RT (0 or less)": 1,
        "without an RT": 1,
        "slower than 1,000 ms": 1,
        "without a stimulus": 1,
        "without a participant": 1,
        "excluded by error": 1,
        "quicker than 100 ms": 1,
    }
    assert trials.notes == ["Empty files (2): 1.csv, 2.csv.", "Stimuli (2): b (7×), a (6×)."]
    (person,) = trials.participants
    assert "".join(person.stimuli) == "babababa" + "babab"
    assert person.rt == pytest.approx([*range(310, 390, 10), *[np.nan] * 5], nan_ok=True)


def test_semicolons_decimal_commas_and_a_title_change_nothing(read):
    saved = ["\ufeffPilot 3", "", HEADER.upper(), *ROWS]
    saved = [line.replace(",", ";").replace(".", ",") for line in saved]
    assert read(saved).participants[0].rt == pytest.approx(range(310, 390, 10))


def test_trial_numbers_may_restart_and_participants_may_alternate(read):
    both = [
        row
        for pair in zip(ROWS, [r.replace("s1", "s2") for r in ROWS], strict=True)
        for row in pair
    ]
    trials = read([HEADER, *both, *both, both[-1]])
    assert trials.rows == {"scored": 32, "repeated": 1}


def test_a_copy_of_a_file_counts_as_repeated(read):
    trials = read([HEADER, *ROWS], [HEADER, *ROWS])
    assert trials.rows == {"scored": 8, "repeated": 8}
    assert "copies of another (1): 1.csv" in trials.summary()


def test_files_are_participants_unless_a_column_is_named(read):
    files = [HEADER, *ROWS], [HEADER, *ROWS[:-1]]
    assert [p.name for p in read(*files, participant=None).participants] == ["0", "1"]
    assert "joined, in order of name (1): s1" in read(*files).summary()


def test_a_participant_timed_in_whole_seconds_is_left_out(read):
    trials = read([HEADER, *ROWS, *(f"s2,{t},a,{t % 2},0" for t in range(6))])
    assert [person.name for person in trials.participants] == ["s1"]
    assert trials.rows["of participants who were left out"] == 3
    assert "different RTs (1): s2" in trials.summary()


def test_a_participant_timed_in_another_unit_is_left_out(read):
    trials = read([HEADER, *ROWS, *(f"s2,{t},a,0.0004{t},0" for t in range(6))])
    assert "a median RT under 20 ms (1): s2" in trials.summary()


def test_it_says_when_repeats_cannot_be_seen(read):
    lines = [HEADER.replace("trial", "step"), *ROWS, ROWS[-1]]
    assert "not checked for repeated trials" in read(lines).summary()
    assert read(lines, trial="step").rows["repeated"] == 1


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (ROWS, {"unit": "ms"}, "is data.unit=ms right"),
        ([row.replace("0.", "") for row in ROWS], {}, "is data.unit=s right"),
        (ROWS, {"unit": None}, "needs data.unit"),
        (ROWS, {"rt": "latency"}, "named 'latency'"),
        (ROWS, {"exclude": "error"}, "data.exclude must map"),
        (ROWS, {"exclude": {"error": 0}}, "no RT above 0"),
        ([*ROWS, "s1,9,a,timeout,0"], {}, "line 10: 'timeout' is not a number"),
        (ROWS[::-1], {}, "not in the order of the trials"),
        ([ROWS[i] for i in (5, 2, 7, 0, 3, 6, 1, 4)], {}, "not in the order of the trials"),
        ([], {}, "every file is empty"),
    ],
)
def test_mistakes_are_named(read, rows, options, message):
    with pytest.raises(InputError, match=message):
        read([HEADER, *rows], **options)


def test_a_pickle_that_names_a_function_is_refused(tmp_path):
    (tmp_path / "data.pkl").write_bytes(pickle.dumps({"rt": sorted}))
    with pytest.raises(InputError, match=r"builtins\.sorted"):
        read_pickle(tmp_path / "data.pkl")


def test_the_authors_data(public_data):
    public_data("srt_wu")
    trials = WuTrials().trials()
    assert (len(trials.participants), len(trials.chunked)) == (47, 50)
    assert trials.rows == {"scored": 25_722, "slower than 1,000 ms": 2_478}


def test_the_cologne_tables_as_saved(public_data):
    named = {"participant": "sid", "stimulus": "stimulus_location", "rt": "response_time"}
    trials = TrialTables(path=str(public_data("srt_cologne") / "*.csv"), unit="s", **named).trials()
    assert (sum(trials.rows.values()), trials.rows["repeated"]) == (58_716, 130)
    assert "Empty files (1): 21.csv." in trials.notes
    assert len(trials.participants) == 25


@pytest.mark.parametrize("word", ["NULL", "null", "None", "[]"])
def test_words_for_a_missing_time(read, word):
    trials = read([HEADER, "s1,NULL,NULL,NULL,0", *ROWS, f"s1,9,a,{word},0"])
    assert trials.rows == {"scored": 8, "without a stimulus": 1, "without an RT": 1}


def test_none_is_a_stimulus_if_people_respond_to_it(read):
    assert "None" in read([HEADER, *ROWS, "s1,9,None,0.5,0"]).participants[0].stimuli


def test_the_first_time_of_a_list_counts(read):
    lists = ["s1,9,a,[0.5],0", 's1,10,b,"[0.6, 0.9]",0', "s1,11,a,[0.7 0.8],0"]
    assert read([HEADER, *ROWS, *lists]).participants[0].rt[-3:] == pytest.approx([500, 600, 700])


def test_rows_that_are_no_trials_are_not_seen(read):
    lines = [HEADER, *(line for t, row in enumerate(ROWS, 1) for line in (f"s1,{t},+,,fix", row))]
    trials = read([*lines, "s1,9,bye,done,"], drop={"error": ["FIX", None]})
    assert "".join(trials.participants[0].stimuli) == "babababa"
    assert trials.rows == {"dropped by error": 9, "scored": 8}
    with pytest.warns(UserWarning, match=r"stimuli '\+'.*data.drop"):
        read(lines, exclude={"error": "fix"}, trial=None)


def test_true_is_one_and_a_value_that_matches_nothing_is_reported(read):
    lines = [HEADER, *ROWS, "s1,9,a,0.5,TRUE"]
    assert read(lines, exclude={"error": 1}).rows["excluded by error"] == 1
    assert read([HEADER, *ROWS, "s1,9,a,0.5,1.0"], exclude={"error": True}).rows["scored"] == 8
    with pytest.warns(UserWarning, match="data.exclude matched nothing with error=yes"):
        assert "matched nothing" in read(lines, exclude={"error": "yes"}).summary()


def test_each_sheet_is_a_participant(tmp_path):
    with pd.ExcelWriter(tmp_path / "all.xlsx") as book:
        for name in ("ann", "bob"):
            table = pd.DataFrame([row.split(",") for row in ROWS], columns=HEADER.split(","))
            table.to_excel(book, sheet_name=name)
    trials = TrialTables(path=tmp_path / "all.xlsx", stimulus="key", rt="rt", unit="s").trials()
    assert [person.name for person in trials.participants] == ["all ann", "all bob"]


def test_a_missing_code_also_stands_for_its_decimal_form(read):
    odd = ["s1,9,99.0,0.4,0", "s1,10,a,99.0,0"]
    trials = read([HEADER, *ROWS, *odd], missing=[99], max_rt=None)
    assert trials.rows == {"scored": 8, "without a stimulus": 1, "without an RT": 1}
