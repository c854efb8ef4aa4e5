"""A benchmark for aspect-level sentiment-controlled review generation.

`run`, `plans`, `score` and `table` are for notebooks. The other names are what plugins build on.
"""

from bench.api import plans, run, score, table
from bench.config import Config
from bench.dataset import Dataset, Splits, TrainingData
from bench.errors import UserError
from bench.examples import SENTIMENTS, Example, Output, Plan, Step, Task
from bench.metric import Metric, Sample, Score
from bench.system import System

__all__ = [
    "SENTIMENTS",
    "Config",
    "Dataset",
    "Example",
    "Metric",
    "Output",
    "Plan",
    "Sample",
    "Score",
    "Splits",
    "Step",
    "System",
    "Task",
    "TrainingData",
    "UserError",
    "plans",
    "run",
    "score",
    "table",
]
