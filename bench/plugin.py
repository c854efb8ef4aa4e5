"""What systems, metrics and datasets have in common."""

import inspect
from typing import TYPE_CHECKING, Any, ClassVar

from bench.config import Config
from bench.examples import TASKS, Task
from bench.source import source_hash

if TYPE_CHECKING:
    from bench.workspace import Workspace


class Plugin:
    tasks: ClassVar[tuple[Task, ...]] = TASKS

    config: Config
    """Annotate this with your own `Config` class to take settings."""

    def __init__(self, name: str, config: Config, workspace: "Workspace") -> None:
        self.name = name
        self.config = config
        self.workspace = workspace

    @classmethod
    def config_class(cls) -> type[Config]:
        owner = next(base for base in cls.__mro__ if "config" in inspect.get_annotations(base))
        declared: type[Config] = inspect.get_annotations(owner, eval_str=True)["config"]
        return declared

    def dependencies(self) -> dict[str, Any]:
        """What else decides this plugin's results, such as the hash of a file that it reads."""
        return {}

    def recipe(self) -> dict[str, Any]:
        """This plugin's part of a cache key."""
        return {
            "class": type(self).__qualname__,
            "source": source_hash(type(self)),
            "settings": self.config.model_dump(mode="json"),
            "dependencies": self.dependencies(),
        }
