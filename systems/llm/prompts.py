"""Few-shot conversations from plans, and outputs from replies."""

import heapq
import re
from collections.abc import Sequence

from bench import Example, Output, Plan, Task
from bench.hashing import stable_number
from bench.text import detokenise

Messages = list[dict[str, str]]

_INSTRUCTIONS = {
    "review": "Write a customer review, with one short sentence for each numbered aspect and sentiment. "
    "Reply with the numbered sentences only.",
    "sentence": "Write one sentence of a customer review that contains every given aspect and its opinion, "
    "word for word. Reply with the sentence only.",
}
_NUMBER = re.compile(r"\s*\d+[.)](?!\d)\s*")


def conversation(plan: Plan, train: Sequence[Example], shots: int, seed: int, task: Task) -> Messages:
    """The examples are training ones with about as many steps, chosen by the seed and the plan's id."""

    def distance(example: Example) -> tuple[int, int]:
        return abs(len(example.plan.steps) - len(plan.steps)), stable_number(seed, plan.id, example.plan.id)

    usable = (example for example in train if task == "review" or all(s.opinion for s in example.plan.steps))
    turns = [
        text
        for e in heapq.nsmallest(shots, usable, distance)
        for text in (_ask(e.plan, task), _answer(e, task))
    ]
    turns.append(_ask(plan, task))
    turns[0] = f"{_INSTRUCTIONS[task]}\n\n{turns[0]}"  # some chat templates have no system role
    return [{"role": ("user", "assistant")[place % 2], "content": text} for place, text in enumerate(turns)]


def parse(reply: str, task: Task) -> Output:
    lines = [line.strip() for line in reply.splitlines() if line.strip()]
    if task == "sentence":
        return Output(" ".join(lines))
    numbered = [line[found.end() :] for line in lines if (found := _NUMBER.match(line))]
    return Output.from_sentences(numbered) if numbered else Output(" ".join(lines))


def _ask(plan: Plan, task: Task) -> str:
    if task == "sentence":
        return "; ".join(f"{step.aspect}: {step.opinion}" for step in plan.steps)
    return f"Rating: {plan.rating} of 5\n" + _numbered([f"{s.aspect}, {s.sentiment}" for s in plan.steps])


def _answer(example: Example, task: Task) -> str:
    return _numbered(example.sentences) if task == "review" else detokenise(example.text.split())


def _numbered(lines: Sequence[str]) -> str:
    return "\n".join(f"{number}. {line}" for number, line in enumerate(lines, 1))
