"""A control that learns nothing: what a score is worth without a model."""

from collections.abc import Sequence

from bench import Output, Plan, Step, System, Task

_OPINIONS = {"positive": "great", "neutral": "okay", "negative": "bad"}


class Template(System):
    """Says "the ASPECT is OPINION" for each step of the plan."""

    def generate(self, plans: Sequence[Plan]) -> list[Output]:
        return [fill_template(plan.steps, self.task) for plan in plans]


def fill_template(steps: Sequence[Step], task: Task) -> Output:
    clauses = [f"the {step.aspect} is {step.opinion or _OPINIONS[step.sentiment]}" for step in steps]
    sentences = clauses if task == "review" else [" and ".join(clauses)]
    return Output.from_sentences(f"{sentence}." for sentence in sentences)
