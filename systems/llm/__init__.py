"""A few-shot prompted baseline."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench import Output, Plan, System, TrainingData
from bench.hashing import digest
from bench.pretrained import Backbone, find_backbone
from bench.progress import track
from bench.store import read_json, write_json
from bench.systems.llm.config import LLMConfig
from bench.systems.llm.endpoint import complete
from bench.systems.llm.prompts import Messages, conversation, parse

if TYPE_CHECKING:
    from bench.systems.llm.local import LocalModel

Request = tuple[Messages, int]  # a conversation, and the most tokens of its reply


class LLM(System):
    """An instruction-tuned model, here or behind an endpoint, that is shown a few training examples."""

    config: LLMConfig

    def dependencies(self) -> dict[str, Any]:
        return {} if self.config.url else {"backbone": self._backbone.revision}

    def remarks(self) -> list[str]:
        return [Path(self.config.model).name]

    def fit(self, data: TrainingData, scratch: Path) -> None:
        self.train = data.train

    def generate(self, plans: Sequence[Plan]) -> list[Output]:
        config = self.config
        requests = [
            (
                conversation(plan, self.train, config.shots, self.seed, self.task),
                config.tokens_per_step * (len(plan.steps) + 1),
            )
            for plan in plans
        ]
        files = list(map(self._reply_file, requests))
        waiting = {file: request for file, request in zip(files, requests, strict=True) if not file.exists()}
        ordered = sorted(waiting.values(), key=lambda request: request[1])
        for start in track("Prompting", range(0, len(ordered), config.batch_size)):
            self._answer(ordered[start : start + config.batch_size])
        return [parse(read_json(file), self.task) for file in files]

    def _answer(self, requests: Sequence[Request]) -> None:
        """Each reply is stored as it comes, so that a failure later loses none."""

        def ask(request: Request) -> None:
            write_json(self._reply_file(request), complete(*request, self.config))

        if self.config.url:
            with ThreadPoolExecutor(len(requests)) as threads:
                list(threads.map(ask, requests))
            return
        replies = self._local.complete([prompt for prompt, _ in requests], [limit for _, limit in requests])
        for request, reply in zip(requests, replies, strict=True):
            write_json(self._reply_file(request), reply)

    def _reply_file(self, request: Request) -> Path:
        model = [self.config.url, self.config.model] if self.config.url else self._backbone.revision
        return self.workspace.store.folder / "replies" / digest([model, request])

    @cached_property
    def _backbone(self) -> Backbone:
        return find_backbone(self.config.model, self.workspace, f"systems.{self.name}.model")

    @cached_property
    def _local(self) -> "LocalModel":
        from bench.systems.llm.local import LocalModel

        return LocalModel(self._backbone, self.workspace.hardware)
