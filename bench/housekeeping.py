"""What is on disk, and freeing what can be made again."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from uuid import uuid4

from bench import tickets
from bench.errors import UserError
from bench.records import is_reference, read_record
from bench.store import STAGE_VERSIONS, Store, disk_use, is_locked
from bench.workspace import Workspace

OWN_STAGES = ("fit", "generate", "score", tickets.FOLDER)
"""What belongs to single runs. An endpoint's replies were paid for, so they are in no list."""
ALL_STAGES = tuple(dict.fromkeys([*OWN_STAGES, *STAGE_VERSIONS, "download"]))

# BENCH_CACHE may name a folder that holds other things too.
_OURS = re.compile(r"[0-9a-f]{16}(\.partial|\.lock|\.removed)?")
_COLUMNS = (
    *("name", "dataset", "state", "labels", "preset", "protocol", "seed", "split", "overrides"),
    *("results_bytes", "cache_bytes", "folder", "advice"),
)
_REPEAT = "Repeat its command."


def list_runs(workspace: Workspace) -> Iterator[dict[str, Any]]:
    for run in (*_recorded(workspace), *_unfinished(workspace)):
        yield {column: run.get(column) for column in _COLUMNS}


def cache_use(store: Store, stages: tuple[str, ...] = ALL_STAGES) -> dict[str, int]:
    """Bytes by stage."""
    sizes = {stage: disk_use(*_entries(store, stage)) for stage in stages}
    return {stage: size for stage, size in sizes.items() if size}


def clean(store: Store, stages: tuple[str, ...]) -> None:
    if any(path.suffix == ".lock" and is_locked(path) for s in ALL_STAGES for path in _entries(store, s)):
        raise UserError("A running job is using the cache, so nothing was removed. See `bench list runs`.")
    for path in (path for stage in stages for path in _entries(store, stage)):
        if path.is_dir():
            # Moved first, so that a kill cannot leave half of it under its own name.
            shutil.rmtree(path.rename(path.with_name(f"{uuid4().hex[:16]}.removed")))
        else:
            path.unlink()


def _entries(store: Store, stage: str) -> list[Path]:
    return [path for path in (store.folder / stage).glob("*") if _OURS.fullmatch(path.name)]


def _recorded(workspace: Workspace) -> Iterator[dict[str, Any]]:
    for folder in sorted(path.parent for path in workspace.results_folder.rglob("record.json")):
        place = {"folder": str(folder), "results_bytes": disk_use(folder)}
        try:
            record = read_record(folder)
        except UserError as error:
            names = {"name": folder.parent.name, "dataset": folder.parent.parent.name}
            yield place | names | {"state": "unreadable", "advice": str(error)}
            continue
        outputs = workspace.store.at("generate", record.outputs_key)
        fit = outputs.about["recipe"]["fit"] if outputs.is_whole() else None
        yield place | {
            "name": record.system,
            "dataset": record.data.name,
            "state": "reference" if is_reference(folder) else "finished",
            "labels": "synthetic" if record.data.synthetic else record.data.labelled_by,
            **record.model_dump(include={"preset", "protocol", "seed", "split", "overrides"}),
            "cache_bytes": disk_use(outputs.folder) + _fit_use(workspace.store, fit),
        }


def _unfinished(workspace: Workspace) -> Iterator[dict[str, Any]]:
    for ticket in tickets.read_tickets(workspace.store):
        if ticket["results"] == str(workspace.results_folder.resolve()):
            advice = None if ticket["state"] == "running" else ticket.get("error", _REPEAT)
            yield ticket | {"cache_bytes": _fit_use(workspace.store, ticket.get("fit")), "advice": advice}


def _fit_use(store: Store, key: str | None) -> int:
    return disk_use((fit := store.at("fit", key)).folder, fit.partial) if key else 0
