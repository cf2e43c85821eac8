"""The lists that --help shows, read off the folder of configs."""

import re
from importlib.resources import files


def _options(group: str) -> list[str]:
    names = (file.name for file in (files("hcm.conf") / group).iterdir())
    return sorted(name.removesuffix(".yaml") for name in names if name.endswith(".yaml"))


def groups() -> str:
    """A line for each config group, with its options."""
    folders = sorted(each.name for each in files("hcm.conf").iterdir() if each.is_dir())
    return "".join(f"{name}: {', '.join(_options(name))}\n" for name in folders if _options(name))


def experiments() -> str:
    """Each experiment, with the first sentence of its file's comment."""
    lines = []
    for name in _options("experiment"):
        text = (files("hcm.conf") / "experiment" / f"{name}.yaml").read_text(encoding="utf-8")
        about = re.search(r"(?m)^# (?!@)(.*?[.?])(?: |$)", text)
        lines.append(f"  {name:14}{about[1] if about else ''}")
    return "\n".join(lines)
