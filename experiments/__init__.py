"""The paper's experiments, and ours. Subclass `Benchmark` to run them on tasks of your own."""

from chopchop.experiments.benchmark import Benchmark, Task

__all__ = ["Benchmark", "Task"]
