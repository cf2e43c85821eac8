"""A wait says what it is for."""

import time

from hcm.bench import console
from hcm.results.runs import JobStatus, Run


def wait_for(text, capsys):
    said, deadline = "", time.monotonic() + 30
    while text not in said and time.monotonic() < deadline:
        time.sleep(0.01)
        said += capsys.readouterr().err
    return said


def test_only_a_slow_block_speaks(monkeypatch, capsys):
    monkeypatch.setattr(console, "_FIRST_LINE", 0.3)
    with console.terminal():
        with console.if_slow("Quick."):
            pass
        with console.if_slow("Slow."):
            assert wait_for("Slow.", capsys) == "Slow.\n"


def test_progress_names_the_cell_that_is_computed(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(console, "_FIRST_LINE", 0.01)
    run = Run(tmp_path)
    run.write_status(0, JobStatus(process=1, cells={"a": "suite gru jigs", "b": ""}, running="a"))
    progress = console.Progress(run, 2)
    said = wait_for("suite gru jigs", capsys)
    progress.close()
    assert "0.0/2 jobs" in said and "suite gru jigs" in said
