"""Cells follow their files, and their checkpoints are kept whole."""

import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

from hcm.bench.fitting import is_intact
from hcm.core.storage import replacing
from hcm.report.groups import group
from hcm.results.runs import JobStatus, Run, commands
from hcm.results.store import Store

FIXTURES = Path(__file__).parents[1] / "fixtures/results"
FILE = ("data=file", "model=hcm", "study.resamples=0")
GLOB = (*FILE, "data.path=d/*.txt")
SMALL = ("data.length=100", "data.graphs=2", "data.test_length=100", "study.kl_sample=100")


@pytest.fixture(autouse=True)
def songs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("d").mkdir()
    for name in "ab":
        Path(f"d/{name}.txt").write_text(f"xy{name}xyz\n" * 10)


def shown(results):
    contents = Store(results).contents()
    (cell,) = contents.cells
    stale = [note for note in contents.notes if note.startswith("Stale")]
    return [Path(path).name for path in cell.inputs], " ".join(stale)


def test_the_report_follows_what_a_glob_matches(train, results):
    assert train(*GLOB) == 0
    Path("d/c.txt").write_text("zyx" * 9)
    assert "c.txt was added" in shown(results)[1]
    assert train(*GLOB) == 0
    assert shown(results) == (["a.txt", "b.txt", "c.txt"], "")
    Path("d/c.txt").unlink()
    assert shown(results) == (["a.txt", "b.txt"], "")
    assert train(*GLOB) == 0
    Path("d/b.txt").unlink()
    assert "b.txt was removed" in shown(results)[1]
    shutil.rmtree("d")  # as on another machine: the last command decides
    assert shown(results) == (["a.txt", "b.txt"], "")


def test_every_spelling_of_a_path_is_one_section(train, results, tmp_path, capsys):
    for model, path in [("hcm", "d/a.txt"), ("ngram", "./d/a.txt"), ("bpe", tmp_path / "d/a.txt")]:
        assert train(*FILE, f"data.path='{path}'", f"model={model}") == 0
    assert train(*FILE, "data.path=d/../d/a.txt") == 0
    assert "0 cells computed" in capsys.readouterr().err
    (section,) = group(Store(results).contents().cells)
    assert len(section.cells) == 3


def test_moved_files_keep_their_cells_and_are_watched_in_their_new_place(train, results, capsys):
    assert train(*GLOB) == 0
    Path("d").rename("e")
    assert train(*FILE, "data.path=e/*.txt") == 0
    assert "0 cells computed" in capsys.readouterr().err
    Path("e/a.txt").write_text("other")
    assert "a.txt has changed" in shown(results)[1]


def test_checkpoints_are_made_again(train, results, capsys):
    assert train(*SMALL) == 0
    (first,) = results.glob("checkpoints/*")
    content = first.read_bytes()
    for damage in (first.unlink, lambda: first.write_bytes(content.replace(b"alpha", b"alphA"))):
        damage()
        assert not is_intact(first)
        assert train(*SMALL) == 0
        assert is_intact(first)
    capsys.readouterr()
    assert train(*SMALL, "study.checkpoints=2") == 0
    assert "1 cell computed" in capsys.readouterr().err
    assert len(list(results.glob("checkpoints/*"))) == len(list(results.glob("cells/*"))) == 2


def test_a_file_that_is_being_read_is_replaced_a_moment_later(tmp_path, monkeypatch):
    """Windows refuses to replace a file that is open."""
    refusals, replace = [PermissionError()] * 2, Path.replace

    def busy(path, target):
        if refusals:
            raise refusals.pop()
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", busy)
    Run(tmp_path).write_status(0, JobStatus(computed=3))
    assert Run(tmp_path).status(0).computed == 3
    monkeypatch.setattr("time.sleep", lambda _: None)
    refusals += [PermissionError()] * 99
    Run(tmp_path).write_status(0, JobStatus(computed=4))  # a status is not worth a job
    assert Run(tmp_path).status(0).computed == 3


@pytest.mark.parametrize(("version", "more"), [(2, []), (3, ["track=adaptive", "seed=1"])])
def test_a_cell_of_each_format_is_found(version, more, train, results, capsys):
    shutil.copytree(FIXTURES / f"v{version}", results)
    then = ("data.depth=3", "data.length=100", "data.graphs=1", "study.kl_sample=3000")
    assert train(*then, "data.joins=atoms", "study.checkpoints=0", *more) == 0
    assert "0 cells computed, 1 already stored" in capsys.readouterr().err


def test_earlier_cells_are_reported_under_the_track_that_they_were_scored_in(evaluate, results):
    for version in (2, 3):
        shutil.copytree(FIXTURES / f"v{version}", results, dirs_exist_ok=True)
    assert evaluate() == 0
    table = pd.read_csv(results / "report/results.csv")
    assert set(zip(table.model, table.track, table.seed, strict=True)) == {
        ("hcm", "frozen", 0),
        ("hcm", "adaptive", 1),
        ("hcm_compressive", "adaptive", 0),
    }


def test_what_a_killed_write_left_is_removed(train, results, python):
    write = "import hcm.core.storage as s, os, sys\nwith s.replacing(sys.argv[1]) as p:\n"
    python("-c", f"{write} p.touch(); os._exit(1)", results / "runs/old/0/status.json")
    assert len(list(results.rglob("*.part"))) == 1
    of_a_release, users = (results / "runs/old" / f".{name}.part" for name in ("0" * 32, "mine"))
    for path in (of_a_release, users):
        path.touch()
        os.utime(path, (0, 0))
    with replacing(results / "cells/busy") as in_progress:
        in_progress.touch()
        assert train(*SMALL) == 0
        assert set(results.rglob("*.part")) == {users, in_progress}


def test_the_commands_behind_cells_are_known(train, results):
    for words in (["seed=1"], [], ["data.graphs=3"]):
        assert train(*SMALL, *words) == 0
    first, last = commands(results, Store(results).contents().keys)
    assert first.startswith("hcm-train data.length=100") and " seed=1 " in first
    assert " data.graphs=3 " in last
