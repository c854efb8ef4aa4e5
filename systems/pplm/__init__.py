"""PPLM with a bag of words (Dathathri et al., 2020)."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from bench import Output, Plan, System, TrainingData
from bench.hashing import stable_number
from bench.pretrained import Backbone, find_backbone
from bench.progress import track
from bench.systems.pplm.config import PPLMConfig


class PPLM(System):
    """A frozen GPT-2, steered towards the plan's words by gradient steps on its cache."""

    tasks = ("sentence",)
    config: PPLMConfig

    @cached_property
    def backbone(self) -> Backbone:
        return find_backbone(self.config.backbone, self.workspace, f"systems.{self.name}.backbone")

    def dependencies(self) -> dict[str, Any]:
        return {"backbone": self.backbone.revision}

    def opening_words(self) -> int:
        return self.config.decoding.prompt_tokens

    def remarks(self) -> list[str]:
        return [Path(self.config.backbone).name]

    def fit(self, data: TrainingData, scratch: Path) -> None:
        """Nothing is learnt. Only the scratch model takes its words from the data."""
        from bench.pieces import Pieces
        from bench.systems.transformer.gpt2 import GPT2
        from bench.training.loop import Trainer

        self.pieces = Pieces.of(self.backbone, (example.text for example in data.train))
        trainer = Trainer(self.workspace.hardware, self.seed, scratch)
        self.gpt2 = (
            trainer.build("network", lambda: GPT2(self.backbone, self.pieces)).eval().requires_grad_(False)
        )

    def generate(self, plans: Sequence[Plan]) -> list[Output]:
        from bench.systems.pplm.model import steered_decoder
        from bench.systems.transformer.network import decode, openings

        config, outputs = self.config.decoding, []
        for start in track("Generating", range(0, len(plans), config.batch_size)):
            batch = plans[start : start + config.batch_size]
            seeds = [stable_number(self.seed, plan.id) for plan in batch]
            prompts = openings(batch, self.pieces, config.prompt_tokens)
            with self.workspace.hardware.exact():
                decoder = steered_decoder(self.gpt2, self.pieces, list(map(self.bag, batch)), config)
                outputs += [Output(self.pieces.text(tokens)) for tokens in decode(*decoder, seeds, prompts)]
        return outputs

    def bag(self, plan: Plan) -> list[int]:
        """The plan's words that are single tokens."""
        words = (word for step in plan.steps for word in f"{step.aspect} {step.opinion}".split())
        return sorted(
            {ids[0] for ids in map(self.pieces.ids, words) if len(ids) == 1} - {*self.pieces.marks()}
        )
