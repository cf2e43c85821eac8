"""Which cells a job asks for, each with all that determines its numbers."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from hcm.bench.job import Job, Study, Task
from hcm.core.errors import InputError, as_list, check_choice
from hcm.core.storage import digest, plain
from hcm.core.tracks import TRACKS, Track
from hcm.data.files.text import fingerprints
from hcm.data.source import SequenceSource, split_of
from hcm.results.cell import Cell
from hcm.results.code import Code, class_names
from hcm.results.freshness import absolute, listing
from hcm.results.identity import canonical
from hcm.results.parts import Part, flatten, full_name, is_ours

_OFFERED = ("seed", "device", "truth")  # by `Job.new_model`, over the model's defaults


@dataclass
class Wanted:
    """A cell without its result, and how to get that."""

    cell: Cell
    task: Task
    job: Job  # in the cell's track


def wanted_cells(study: Study, job: Job, config: dict[str, Any]) -> list[list[Wanted]]:
    """The job's cells, in lists of those that differ only in their track and may share a fit."""
    by_axes, returned = defaultdict(list), _DataFingerprints(job)
    for track in _tracks(study, job, config.get("track")):
        in_track = replace(job, track=track)
        shared = _shared_fields(study, in_track, config)
        for task in study.tasks(in_track):
            data = returned.of(task.axes)
            cell = Cell(axes=task.axes, inputs=task.inputs, data=data, **shared)
            by_axes[canonical([task.axes, task.inputs])].append(Wanted(cell, task, in_track))
    return list(by_axes.values())


def _tracks(study: Study, job: Job, asked: Any) -> list[Track | None]:
    """The tracks to run. An option that a track would set, such as `memory`, narrows them down."""
    offered: tuple[Track, ...] = getattr(study, "tracks", ())
    named = list(dict.fromkeys(check_choice("track", each, TRACKS) for each in as_list(asked)))
    if not offered and named in ([], ["frozen"]):
        return [None]
    if unknown := [track for track in named if track not in offered]:
        raise InputError(f"study={study.name} has no {unknown[0]} track: leave track= out")

    def conflicts(track: Track) -> list[str]:
        given, options = job.model_factory.keywords, replace(job, track=track).track_options()
        return [f"model.{k}={given[k]}" for k, v in options.items() if given.get(k, v) != v]

    possible = [track for track in named or offered if not conflicts(track)]
    if not possible:
        first = (named or offered)[0]
        raise InputError(f"{conflicts(first)[0]} is not the {first} track: leave that option out")
    return possible if named else possible[:1]


def _shared_fields(study: Study, job: Job, config: dict[str, Any]) -> dict[str, Any]:
    """The fields that all of a job's cells in one track have in common."""
    by_track = (f"model.{option}" for option in job.track_options())
    left_out = tuple(f"{key}." for key in (*study.not_settings, *by_track))

    def counted(settings: dict[str, Any]) -> dict[str, Any]:
        return {k: v for k, v in settings.items() if not f"{k}.".startswith(left_out)}

    groups = {name: config.get(name) or {} for name in ("study", "data", "model")}
    # Networks give slightly other numbers on another kind of device.
    settings = dict(flatten(groups)) | {"seed": job.seed, "trainer.device": job.device_kind()}
    settings = counted(settings | (job.trainer.acting() if job.takes_device() else {}))
    targets = {"study": type(study), "data": type(job.data), "model": job.model_factory.func}
    parts, places = dict[str, Part](), dict[str, str]()
    offered = [f"model.{option}" for option in _OFFERED]
    for group, target in targets.items():
        if f"{group}._target_" in settings:
            part = parts[group] = Part.of(group, target)
            part.defaults = {k: v for k, v in counted(part.defaults).items() if k not in offered}
            paths = (f"{group}.{option}" for option in getattr(target, "paths", ()))
            places |= {key: absolute(settings[key]) for key in paths if settings.get(key)}
    for name, factory in job.references.items():  # in case their YAML files were edited
        usual = Part.of("reference", factory.func).defaults
        given = flatten({"reference": factory.keywords})
        settings |= {f"{name} {k}": v for k, v in given if k not in usual or usual[k] != v}
    code = Code.of(_classes(job, {group: groups[group] for group in parts}))
    model = job.model_factory
    opened = listing(place for key, place in places.items() if key.startswith("model."))
    if is_ours(full_name(model.func)) and hasattr(model.func, "uses"):  # such as pretrained weights
        code.uses |= model.func.uses(model.keywords)
    return {
        "study": study.name,
        "protocol": study.protocol,
        "model": job.model_name,
        "track": job.track,
        "settings": settings,
        "parts": parts,
        "places": places,
        "listed": listing(places.values()),
        "code": code.files | fingerprints(list(map(Path, opened))),
        "uses": code.uses,
    }


def _classes(job: Job, groups: dict[str, dict[str, Any]]) -> Iterator[str]:
    """The dotted names of the code behind a cell, but for our own parts, which have versions."""
    for config in groups.values():
        if not is_ours(config["_target_"]):
            yield config["_target_"]
        yield from class_names(list(config.values()))
        if isinstance(architecture := config.get("architecture"), str):
            yield architecture
    callbacks = job.trainer.acting_callbacks().values() if job.takes_device() else ()
    yield from (full_name(factory.func) for factory in (*callbacks, *job.references.values()))


class _DataFingerprints:
    """For a user's source that names no `inputs`: hashes of the data that it returns."""

    def __init__(self, job: Job) -> None:
        source = job.data
        is_users = isinstance(source, SequenceSource) and not is_ours(full_name(type(source)))
        self._replicates = source.replicates() if is_users and not source.inputs() else []
        self._job, self._hash = job, cache(self._hash_replicate)

    def of(self, axes: dict[str, Any]) -> str | None:
        """Of the replicate that these axes name, or else of all."""
        numbers = range(len(self._replicates))
        named = [at for at in numbers if self._replicates[at].items() <= axes.items()]
        return digest(list(map(self._hash, named or numbers))) if numbers else None

    def _hash_replicate(self, number: int) -> str:
        split = split_of(self._job.data, self._replicates[number], self._job.seed)
        data = [split.train, split.test, list(split.alphabet), getattr(split, "spans", None)]
        return digest(plain(data))
