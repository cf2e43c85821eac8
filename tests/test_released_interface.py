"""The names, options and config keys that released docs have shown still work."""

import inspect
import json
import re
from pathlib import Path

import pytest
from hydra import compose, initialize_config_module
from hydra.utils import get_object

ROOT = Path(__file__).parents[1]
# A name's parameters are listed in order, and those that end in "=" are keyword-only.
RELEASED = json.loads((ROOT / "tests/fixtures/documented_names.json").read_text())


@pytest.mark.parametrize("package", ["hcm", "baselines"])
def test_released_names_take_their_released_arguments(package):
    for name, parameters in RELEASED["names"].items():
        if name.startswith(package):
            found, named = get_object(name), [p for p in parameters.split() if p[0] != "*"]
            if named:
                now = [p for p in inspect.signature(found).parameters if p != "self"]
                ordered = [p for p in named if not p.endswith("=")]
                assert now[: len(ordered)] == ordered, name
                own = ["self"] if "self" in inspect.signature(found).parameters else []
                inspect.signature(found).bind(**{p.rstrip("="): None for p in own + named})


def test_released_config_files_keep_their_keys():
    with initialize_config_module("hcm.conf", version_base="1.3"):
        for name, keys in RELEASED["configs"].items():
            group, _, option = name.rpartition("/")
            config = compose("train", [f"{group}={option}"]) if group else compose(option)
            assert set(keys.split()) <= set(config.get(group) or config), name


def test_dotted_names_in_the_docs_resolve():
    text = "".join(
        page.read_text("utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    )
    names = set(re.findall(r"(?<![\w/.=-])(?:hcm|baselines)(?:\.[A-Za-z_]\w*)+", text))
    assert len(names) > 15
    for name in names:
        if not name.endswith((".md", ".png", ".graphml", ".ckpt")):
            get_object(name)
