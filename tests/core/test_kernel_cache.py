"""No edit may run an old kernel. Each `run` imports the files anew, as a new process would."""

import importlib
import logging
import os
import sys
import threading

import pytest
from filelock import FileLock

from hcm.core import kernel_cache

CALLEE = """
from typing import NamedTuple
import numpy as np
from hcm.core.jit import inline_kernel

STEP, SCALE = 1, 10
TABLE = np.array([100, 200])

class Pair(NamedTuple):
    first: int
    second: int

@inline_kernel
def shifted(x):
    return x + STEP + TABLE[0] + 0
"""
CALLER = """
import edited_callee
from edited_callee import shifted
from hcm.core.jit import kernel

@kernel
def answer(pair):
    return shifted(pair.first) * edited_callee.SCALE
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    (tmp_path / "edited_caller.py").write_text(CALLER)

    def forget():
        for name in ("edited_caller", "edited_callee"):
            sys.modules.pop(name, None)

    def run(callee=CALLEE, meanwhile=None):
        """The kernel's answer, and whether it came from the cache."""
        forget()
        (tmp_path / "edited_callee.py").write_text(callee)
        importlib.invalidate_caches()
        caller = importlib.import_module("edited_caller")
        if meanwhile:
            (tmp_path / "edited_callee.py").write_text(meanwhile)
        answer = caller.answer(caller.edited_callee.Pair(first=2, second=3))
        return answer, bool(caller.answer.stats.cache_hits)

    yield run
    forget()


@pytest.mark.parametrize(
    ("old", "new", "right"),
    [
        ("+ 0", "+ 5", 1080),
        ("= 1, 10", "= 2, 10", 1040),
        ("= 1, 10", "= 1, 20", 2060),
        ("[100,", "[300,", 3030),
        ("first: int\n    second: int", "second: int\n    first: int", 1030),
    ],
    ids=["callee", "its constant", "a module's constant", "array", "order of fields"],
)
def test_an_edit_in_another_file_compiles_again(run, old, new, right):
    assert run() == (1030, False)
    assert run(CALLEE.replace(old, new)) == (right, False)


def test_comments_and_other_names_do_not_compile_again(run):
    assert run() == (1030, False)
    reworded = CALLEE.replace("def shifted(x):", 'def shifted(x):\n    """Words."""')
    assert run(f"# A comment\nOTHER = 3\n{reworded}") == (1030, True)


def test_an_edit_during_a_run_does_not_mislabel_what_that_run_compiles(run):
    edited = CALLEE.replace("+ 0", "+ 5")
    assert run(meanwhile=edited) == (1030, False)
    assert run(edited) == (1080, False)


def test_a_file_that_was_cut_short_is_compiled_again(run, tmp_path):
    run()
    for file in tmp_path.rglob("*.kernel"):
        file.write_bytes(file.read_bytes()[:100])
    assert run() == (1030, False)
    assert run() == (1030, True)


def test_a_kernel_that_another_is_compiling_is_waited_for(run, tmp_path):
    run()
    (file,), (lock,) = tmp_path.rglob("*.kernel"), tmp_path.rglob("*.lock")
    unfinished, other = file.rename(file.with_suffix(".part")), FileLock(lock, thread_local=False)
    other.acquire(timeout=0)
    threading.Timer(0.3, lambda: (unfinished.rename(file), other.release())).start()
    assert run() == (1030, True)


def test_a_process_that_hangs_is_not_waited_for_forever(run, tmp_path, monkeypatch):
    run()
    monkeypatch.setattr(kernel_cache, "_PATIENCE_SECONDS", 0.05)
    with FileLock(*tmp_path.rglob("*.lock")):
        assert run(CALLEE.replace("+ 0", "+ 5")) == (1080, False)


def test_outdated_files_are_deleted_once_they_are_old(run, tmp_path):
    run()
    before = set(tmp_path.rglob("*.kernel"))
    for file in before:
        os.utime(file, (0, 0))
    run(CALLEE.replace("+ 0", "+ 5"))
    after = set(tmp_path.rglob("*.kernel"))
    assert len(after) == len(before) == 1
    assert not after & before


def test_a_long_wait_is_announced_once(run, monkeypatch, caplog):
    monkeypatch.setattr(kernel_cache, "_NOTICE", kernel_cache._Notice())
    monkeypatch.setattr(kernel_cache, "_SILENT_SECONDS", 0)
    with caplog.at_level(logging.WARNING, "hcm"):
        run()
    assert caplog.text.count("Compiling") == 1
