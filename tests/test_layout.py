"""The rules of the layout that import-linter cannot state."""

import ast
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCES = [path for top in ("hcm", "baselines") for path in (ROOT / top).rglob("*.py")]


def test_no_name_with_an_underscore_is_imported_from_another_folder():
    for path in SOURCES:
        folder = ".".join(path.parent.relative_to(ROOT).parts)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith(("hcm", "baselines")):
                names = [*node.module.split("."), *(alias.name for alias in node.names)]
                if any(name.startswith("_") and not name.endswith("__") for name in names):
                    assert folder in (node.module, node.module.rpartition(".")[0]), path


def test_every_folder_is_packaged():
    listed = (ROOT / "pyproject.toml").read_text(encoding="utf-8")
    for path in SOURCES:
        assert f'"{".".join(path.parent.relative_to(ROOT).parts)}",' in listed, path


def test_every_study_has_its_three_files():
    for run in ROOT.glob("hcm/studies/*/run.py"):
        assert {"result.py", "section.py"} <= {path.name for path in run.parent.iterdir()}, run


def test_a_report_of_every_study_loads_no_torch(python):
    code = (
        "import importlib, sys, hcm.analysis, hcm.studies.report\n"
        f"for name in {[path.parent.name for path in ROOT.glob('hcm/studies/*/section.py')]}:\n"
        "    importlib.import_module(f'hcm.studies.{name}.section')\n"
        "assert 'torch' not in sys.modules"
    )
    done = python("-c", code)
    assert done.returncode == 0, done.stderr
