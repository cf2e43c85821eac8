"""The rules of the layout that import-linter cannot state."""

import ast
import re
from pathlib import Path

from hydra.utils import get_class

from hcm.studies import sections

ROOT = Path(__file__).parents[1]
SOURCES = [path for top in ("hcm", "baselines") for path in (ROOT / top).rglob("*.py")]


def test_no_name_with_an_underscore_is_imported_from_another_folder():
    for path in SOURCES:
        folder = ".".join(path.parent.relative_to(ROOT).parts)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith(
                ("hcm", "baselines")
            ):
                names = [*node.module.split("."), *(alias.name for alias in node.names)]
                if any(name.startswith("_") and not name.endswith("__") for name in names):
                    assert folder in (node.module, node.module.rpartition(".")[0]), path


def test_every_kernel_says_what_it_does():
    kernels = [
        (path, node)
        for path in SOURCES
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.FunctionDef)
        and any(getattr(each, "id", "").endswith("kernel") for each in node.decorator_list)
    ]
    assert len(kernels) > 100
    assert not [f"{path}: {node.name}" for path, node in kernels if not ast.get_docstring(node)]


def test_every_study_has_a_section_which_loads_no_torch(python):
    targets = [
        re.search(r"(?m)^_target_: (.*)", path.read_text(encoding="utf-8"))
        for path in ROOT.glob("conf/study/*.yaml")
    ]
    names = {get_class(target[1]).name for target in targets if target}
    assert len(names) > 15
    code = (
        "import importlib, sys, hcm.analysis, hcm.studies.report\n"
        f"for name in {[sections.modules()[name] for name in names]}:\n"
        "    module = importlib.import_module(name)\n"
        "    assert module.TITLE and module.build\n"
        "assert 'torch' not in sys.modules"
    )
    done = python("-c", code)
    assert done.returncode == 0, done.stderr
