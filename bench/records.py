"""Run records: the versioned JSON that tables are made from. A record holds no review text."""

import json
import platform
import subprocess
from datetime import UTC, datetime
from importlib.metadata import distribution, version
from pathlib import Path
from typing import Any, Final

from pydantic import AwareDatetime, BaseModel, Field, ValidationError
from pydantic_core import from_json  # twice as quick as `json` on the counts

from bench.errors import UserError
from bench.examples import Split
from bench.metric import Score
from bench.prepared import DataSummary
from bench.progress import say
from bench.store import atomic

FORMAT: Final = 1

Scores = dict[str, Score]

_LIBRARIES = (
    "aspect-bench",
    "torch",
    "transformers",
    "numpy",
    "sacrebleu",
    "rouge-score",
    "nltk",
    "sentencex",
)


def _versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{library: version(library) for library in _LIBRARIES}}


def _commit() -> str | None:
    """Of the checkout that is running, or the one that pip installed from."""
    root = Path(__file__).parents[1]
    if not (root / ".git").exists():
        origin = json.loads(distribution("aspect-bench").read_text("direct_url.json") or "{}")
        installed: str | None = origin.get("vcs_info", {}).get("commit_id")
        return installed
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return subprocess.run(command, cwd=root, capture_output=True, text=True).stdout.strip() or None
    except OSError:
        return None


class Record(BaseModel, frozen=True):
    format: int = FORMAT
    created: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))
    system: str
    uses_plan: bool | None = None
    """Unknown for outputs that were made elsewhere."""
    remarks: list[str] = []
    settings: dict[str, Any] = {}
    overrides: dict[str, Any] = {}
    """The settings that are not the preset's, by dotted key."""
    seed: int
    preset: str
    protocol: str
    data: DataSummary
    split: Split
    outputs_key: str
    """Two records with the same key scored the same outputs."""
    outside_data: str | None = None
    """What the system learnt from besides the dataset."""
    judge: str | None = None
    judge_findings: dict[str, float] = {}
    models: dict[str, Scores]
    """By the names that `System.models` gives, with the final model last."""
    classifiers: dict[str, Scores] = {}
    references: Scores = {}
    findings: dict[str, Any] = {}
    device: str | None = None
    precision: str | None = None
    seconds: dict[str, float] = {}
    peak_memory_mb: int | None = None
    versions: dict[str, str] = Field(default_factory=_versions)
    commit: str | None = Field(default_factory=_commit)

    @property
    def scores(self) -> Scores:
        """The final model's."""
        return list(self.models.values())[-1]


def write_record(folder: Path, record: Record) -> None:
    with atomic(folder / "record.json") as temporary:
        temporary.write_text(record.model_dump_json(), encoding="utf-8")


def read_record(folder: Path) -> Record:
    path = folder / "record.json"
    try:
        stored = from_json(path.read_bytes())
        if stored["format"] > FORMAT:
            raise UserError(f"{path} has format {stored['format']}, from a newer bench. Upgrade bench.")
        return Record.model_validate(stored)
    except (ValidationError, ValueError, KeyError, TypeError):
        raise UserError(f"{path} is damaged. Repeat its run, or delete its folder.") from None


def is_reference(folder: Path) -> bool:
    """Whether a record is one that came with bench: `reference/DATASET/SYSTEM/RUN`."""
    return folder.parts[-4:-3] == ("reference",)


def read_records(results: Path) -> dict[Path, Record]:
    """Every readable record under a folder, oldest first, by its own folder."""
    records = {}
    for path in sorted(results.rglob("record.json")):
        try:
            records[path.parent] = read_record(path.parent)
        except UserError as error:
            say(f"Left out: {error}")
    return dict(sorted(records.items(), key=lambda item: item[1].created))
