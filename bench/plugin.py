"""What systems, metrics and datasets have in common."""

import inspect
import sys
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, ClassVar, get_type_hints

from bench.config import Config
from bench.examples import TASKS, Task
from bench.source import source_hash

if TYPE_CHECKING:
    from bench.overlap import Screened
    from bench.prepared import PreparedData
    from bench.workspace import Workspace


class Plugin:
    tasks: ClassVar[tuple[Task, ...]] = TASKS
    shared_settings: ClassVar[str] = ""
    """A section of bench.toml that this plugin's own settings start from."""

    config: Config
    """Annotate this with your own `Config` class to take settings."""

    def __init__(self, name: str, config: Config, workspace: "Workspace") -> None:
        self.name = name
        self.config = config
        self.workspace = workspace

    @classmethod
    def config_class(cls) -> type[Config]:
        owner = next(base for base in cls.__mro__ if "config" in inspect.get_annotations(base))
        # Only this annotation is resolved: the others may name classes that are imported lazily.
        alone = SimpleNamespace(__annotations__={"config": inspect.get_annotations(owner)["config"]})
        declared: type[Config] = get_type_hints(alone, vars(sys.modules[owner.__module__]))["config"]
        return declared

    def dependencies(self) -> dict[str, Any]:
        """What else decides this plugin's results, such as the hash of a file that it reads."""
        return {}

    def outside_texts(self, data: "PreparedData") -> Mapping[str, Callable[[], "Screened"]]:
        """What it learns from besides `data`, by name, for `bench data audit`."""
        return {}

    def recipe(self) -> dict[str, Any]:
        """This plugin's part of a cache key."""
        return {
            "class": type(self).__qualname__,
            "source": source_hash(type(self)),
            "settings": self.config.model_dump(mode="json"),
            "dependencies": self.dependencies(),
        }
